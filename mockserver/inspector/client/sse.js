// Reads server-sent events from a fetch. EventSource can't send a header, hides the status, and reconnects by itself.

/** Yields {name, data}, with `data` as text. Calls `onBytes` whenever anything arrives, comments too. */
export async function* readEvents(response, onBytes) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    onBytes();
    const frames = (unfinished + chunk.value).split(/\r?\n\r?\n/);
    unfinished = frames.pop();
    for (const frame of frames) {
      const data = valuesOf("data", frame);
      if (data.length) yield { name: valuesOf("event", frame).at(-1) ?? "message", data: data.join("\n") };
    }
  }
}

function valuesOf(field, frame) {
  const lines = frame.split(/\r?\n/).filter((line) => line.startsWith(`${field}:`));
  return lines.map((line) => line.slice(field.length + 1).replace(/^ /, ""));
}
