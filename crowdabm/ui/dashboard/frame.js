// Shows a report as its own file would look, at its full height. No script in it can run.
export default function ({ data, parentElement }) {
  const frame = document.createElement("iframe");
  Object.assign(frame, { title: "Report", sandbox: "allow-same-origin", srcdoc: data.html });
  frame.style = "display: block; width: 100%; border: 0";
  frame.onload = () => {
    const page = frame.contentDocument;
    page.documentElement.style.overflowY = "hidden";
    page.body.style = "margin: 0; padding: 0 0 1rem; max-width: none";
    new ResizeObserver(() => {
      const height = page.documentElement.offsetHeight;
      frame.style.height = `${height}px`;
      if (data.isWhole && height) document.body.style.setProperty("--report", `${height}px`);
    }).observe(page.documentElement);
    page.addEventListener("click", (event) => {
      const link = event.target.closest("a");
      if (!link) return;
      event.preventDefault();
      page.getElementById(link.hash.slice(1))?.scrollIntoView();
    });
  };
  parentElement.querySelector("iframe")?.remove();
  parentElement.append(frame);
}
