/** An agent's stored episodes, played step by step beside its units' activity. */
class Replay {
  static STEPS_A_SECOND = 12;

  constructor(element, { palette, rayColours }, maps) {
    Object.assign(this, { element, palette, rayColours, maps, paint: painter(palette) });
    for (const name of ["episode", "play", "step", "moment"]) {
      this[name] = element.querySelector(`[name="${name}"]`);
    }
    for (const name of ["world", "raster", "bars"]) this[name] = element.querySelector(`.${name}`);
    this.episode.addEventListener("change", () => this.rewind());
    this.step.addEventListener("input", () => this.seek(this.step.value));
    this.play.addEventListener("click", () => (this.timer ? this.pause() : this.start()));
    for (const type of ["pointerdown", "pointermove"]) {
      this.raster.addEventListener(type, ({ buttons, offsetX }) => {
        if (buttons) this.seek(Math.floor((offsetX / this.raster.clientWidth) * this.length));
      });
    }
  }

  get length() {
    return this.episodes[this.episode.selectedIndex].x.length;
  }

  /** Turn to other episodes, whose activity is a byte for each unit and step. */
  show(episodes, activities) {
    this.pause();
    Object.assign(this, { episodes, activities });
    this.element.hidden = !episodes.length;
    const labels = episodes.map(({ doors, x }, index) => {
      const states = Object.entries(doors).map(([door, open]) => `${door} ${open[0] ? "open" : "closed"}`);
      return `${index + 1}: ${[...states.slice(0, 3), `${x.length} steps`].join(", ")}`;
    });
    fill(this.episode, labels, 0);
    if (episodes.length) this.rewind();
  }

  rewind() {
    this.step.max = this.length - 1;
    this.sort();
    this.seek(0);
  }

  seek(step) {
    this.pause();
    this.step.value = step;
    this.draw();
  }

  start() {
    if (this.step.value === this.step.max) this.seek(0);
    this.play.textContent = "Pause";
    this.timer = setInterval(() => {
      this.step.value = this.step.valueAsNumber + 1;
      this.draw();
      if (this.step.value === this.step.max) this.pause();
    }, 1000 / Replay.STEPS_A_SECOND);
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.play.textContent = "Play";
  }

  /** Put the raster's rows in the order of the maps. */
  sort() {
    const { order } = this.maps;
    const [shades, length] = [this.activities[this.episode.selectedIndex], this.length];
    this.shade = (row, step) => shades[order[row] * length + step];
    this.rows = this.paint(order.length, length, this.shade);
  }

  draw() {
    const step = this.step.valueAsNumber;
    this.step.ariaValueText = this.moment.value = `${step + 1} of ${this.length}`;
    drawWorld(this.world, this.episodes[this.episode.selectedIndex], step, this.rayColours);

    const { order, chosen } = this.maps;
    const [raster, bars] = [this.raster, this.bars].map((canvas) => {
      Object.assign(canvas, { width: 2 * canvas.clientWidth, height: 2 * canvas.clientHeight });
      return canvas.getContext("2d");
    });
    const { width, height } = this.raster;
    const [pitch, middle, zero] = [height / order.length, this.bars.width / 2, this.palette.length / 2 - 1];
    raster.imageSmoothingEnabled = false;
    raster.drawImage(this.rows, 0, 0, width, height);
    const cursor = ((step + 0.5) / this.length) * width;
    stroke(raster, [[cursor, 0], [cursor, height]], INK, 3);

    for (const row of order.keys()) {
      const level = (this.shade(row, step) - zero) / zero;
      if (level > 1) continue; // the shade of a gap
      bars.fillStyle = this.palette[Math.round(zero * (level > 0 ? 1.7 : 0.3))];
      bars.fillRect(middle, (row + 0.1) * pitch, level * middle, 0.8 * pitch);
    }
    stroke(bars, [[middle, 0], [middle, height]], "#b9bcc2", 1);
    for (const pen of [raster, bars]) {
      Object.assign(pen, { strokeStyle: INK, lineWidth: 1.5 });
      pen.strokeRect(1, order.indexOf(chosen) * pitch, pen.canvas.width - 2, pitch);
    }
  }
}
