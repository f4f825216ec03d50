/** Drawing for the explorer. A shade is a byte that indexes the palette. */
const INK = "#23272e";

/** Size a canvas to show `bounds`, and return its pen and the pixel of any point in the arena. */
function stage(canvas, [x0, x1, y0, y1], longest, margin = 0) {
  const scale = (longest - 2 * margin) / (Math.max(x1 - x0, y1 - y0) || 1);
  const width = Math.ceil((x1 - x0) * scale + 2 * margin);
  const height = Math.ceil((y1 - y0) * scale + 2 * margin);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, width, height);
  Object.assign(pen, { imageSmoothingEnabled: false, lineCap: "round", lineJoin: "round" });
  return [pen, (x, y) => [margin + (x - x0) * scale, margin + (y1 - y) * scale]];
}

function stroke(pen, points, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function drawArena(pen, pixel, arena, width, isOpen = () => false) {
  for (const { start, end, kind, colour, name } of arena.segments) {
    const ends = [pixel(...start), pixel(...end)];
    if (kind === "door" && isOpen(name)) stroke(pen, ends, colour, width, [0.1, 3 * width]);
    else stroke(pen, ends, colour, kind === "door" || kind === "landmark" ? 2 * width : width);
  }
}

/** A function that gives an image of `shade(row, column)`, a pixel a value. */
function painter(palette) {
  const rgba = palette.flatMap((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)).concat(255));
  const colours = new Uint32Array(Uint8Array.from(rgba).buffer);
  return (rows, columns, shade) => {
    const image = new ImageData(columns, rows);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < pixels.length; i++) pixels[i] = colours[shade(Math.floor(i / columns), i % columns)];
    const canvas = make("canvas", { width: columns, height: rows });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  };
}

/** The arena at one step of an episode, with the trail, the rays and the agent. */
function drawWorld(canvas, episode, step, rayColours) {
  const [pen, pixel] = stage(canvas, episode.arena.bounds, 900, 8);
  const tracked = (t) => episode.x[t] !== null && episode.y[t] !== null;
  const at = (t) => pixel(episode.x[t], episode.y[t]);
  stroke(pen, [...Array(step + 1).keys()].filter(tracked).map(at), "#0072b2", 4);
  if (tracked(step)) {
    episode.rayEnds[step].forEach((end, ray) => {
      stroke(pen, [at(step), pixel(...end)], rayColours.at(episode.rayColours[step][ray]), 1.8);
    });
  }
  drawArena(pen, pixel, episode.arena, 5, (door) => episode.doors[door]?.[step]);
  if (!tracked(step)) return;
  const heading = episode.heading?.[step] ?? null;
  pen.save();
  pen.translate(...at(step));
  pen.rotate(-heading);
  pen.fillStyle = "#d55e00";
  pen.fill(new Path2D(heading === null ? "M12 0A12 12 0 1 1 12-.1" : "M24 0L-16 14L-8 0L-16-14Z"));
  pen.restore();
}
