// Covers the page while its server does not answer, and reloads it if the same one is back.
export default function () {
  if (window.isWatched) return;
  window.isWatched = true;
  const cover = document.createElement("dialog");
  cover.className = "lost";
  cover.innerHTML = `<h2>This tab has lost its dashboard</h2>
    <p>Your edits and pins are saved. If the connection comes back, the tab carries on by itself.
    If the dashboard was stopped, start it again and open the new address that it prints.</p>`;
  const home = location.pathname.split("/")[1];
  let isLost = false;
  (async function look() {
    const asked = fetch(`/${home}/alive`, { cache: "no-store", signal: AbortSignal.timeout(30_000) });
    const isAlive = await asked.then((reply) => reply.status === 204, () => false);
    if (isAlive && isLost) return location.reload();
    isLost = !isAlive;
    if (isLost && !cover.open) document.body.appendChild(cover).showModal();
    setTimeout(look, 1000);
  })();
}
