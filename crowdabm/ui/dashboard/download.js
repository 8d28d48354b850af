// Saves a file, once however often it is sent. The data are its name, a zero byte, and its content.
export default function ({ data, key }) {
  const saved = (window.savedFiles ??= new Set());
  if (saved.has(key)) return;
  saved.add(key);
  const end = data.indexOf(0);
  const link = document.createElement("a");
  link.download = new TextDecoder().decode(data.subarray(0, end));
  link.href = URL.createObjectURL(new Blob([data.subarray(end + 1)]));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
