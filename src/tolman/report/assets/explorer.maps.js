/** An agent's unit maps at one checkpoint. It calls `changed` when the order or chosen unit may have. */
class UnitMaps {
  constructor(element, palette, changed) {
    Object.assign(this, { element, changed, paint: painter(palette), chosen: 0 });
    for (const name of ["checkpoint", "steps", "score", "direction", "hold"]) {
      this[name] = element.querySelector(`[name="${name}"]`);
    }
    this.grid = element.querySelector(".tiles");
    this.checkpoint.addEventListener("input", () => this.update(!this.hold.checked));
    for (const control of [this.score, this.direction]) {
      control.addEventListener("change", () => this.update(true));
    }
    this.hold.addEventListener("change", () => this.update(!this.hold.checked));
    this.grid.addEventListener("submit", (event) => event.preventDefault());
    this.grid.addEventListener("change", (event) => {
      this.chosen = Number(event.target.value);
      this.drawChosen();
      changed();
    });
    const key = this.paint(1, palette.length - 1, (_, shade) => shade);
    element.querySelector(".key canvas").replaceWith(key);
  }

  /** Turn to another agent, keeping the checkpoint and the score where it has them. */
  show(agent, shades) {
    const wasLast = !this.agent || this.checkpoint.value === this.checkpoint.max;
    const sortedBy = this.agent?.scores[this.score.selectedIndex - 1]?.label;
    Object.assign(this, { agent, shades, chosen: Math.min(this.chosen, agent.units.length - 1) });
    this.checkpoint.max = agent.steps.length - 1;
    if (wasLast) this.checkpoint.value = this.checkpoint.max;
    const labels = agent.scores.map((score) => score.label);
    fill(this.score, ["Unit", ...labels], labels.indexOf(sortedBy) + 1);

    // Whole bins may stop short of the walls or overrun them: show both.
    this.bounds = agent.extent.map((edge, i) => (i % 2 ? Math.max : Math.min)(edge, agent.arena.bounds[i]));
    const [x0, x1, y0, y1] = this.bounds;
    const stretch = Math.sqrt((x1 - x0) / (y1 - y0));
    const zoom = agent.units.length > 24 ? 1 : 1.6;
    this.grid.style.setProperty("--stretch", Math.max(0.7, zoom * stretch));
    this.tileSize = Math.round(140 * zoom * Math.max(stretch, 1 / stretch));
    this.walls = make("canvas");
    drawArena(...stage(this.walls, this.bounds, this.tileSize), agent.arena, 1.6);
    this.tiles = agent.units.map((name, unit) =>
      make(
        "label",
        { className: "tile" },
        make("input", { type: "radio", name: "unit", value: unit, checked: unit === this.chosen }),
        make("canvas"),
        make("span", {}, make("span", { className: "name" }, name), make("span", { className: "score" })),
      ),
    );
    this.update(true);
  }

  update(sort) {
    const { agent } = this;
    const at = this.checkpoint.valueAsNumber;
    this.steps.value = `${at + 1} of ${agent.steps.length}, at ${readable(agent.steps[at])} steps`;
    this.checkpoint.ariaValueText = this.steps.value;
    const scores = agent.scores[this.score.selectedIndex - 1]?.values[at];
    this.direction.disabled = this.hold.disabled = !scores;
    if (sort) {
      const rank = (unit) => (scores[unit] === null ? Number.MAX_VALUE : scores[unit] * this.direction.value);
      this.order = [...agent.units.keys()];
      if (scores) this.order.sort((a, b) => rank(a) - rank(b));
      this.grid.replaceChildren(...this.order.map((unit) => this.tiles[unit]));
    }
    this.tiles.forEach((tile, unit) => {
      tile.querySelector(".score").textContent = scores ? readable(scores[unit]) : "";
      const [pen] = this.drawMap(tile.querySelector("canvas"), unit, this.tileSize);
      pen.drawImage(this.walls, 0, 0);
    });
    this.drawChosen();
    this.changed();
  }

  drawMap(canvas, unit, size) {
    const { units, shape: [rows, columns], extent: [x0, x1, y0, y1] } = this.agent;
    const start = (this.checkpoint.valueAsNumber * units.length + unit) * rows * columns;
    const upward = (row, column) => this.shades[start + (rows - 1 - row) * columns + column];
    const [pen, pixel] = stage(canvas, this.bounds, size);
    const [[left, top], [right, bottom]] = [pixel(x0, y1), pixel(x1, y0)];
    pen.drawImage(this.paint(rows, columns, upward), left, top, right - left, bottom - top);
    return [pen, pixel];
  }

  drawChosen() {
    const { agent, chosen } = this;
    const panel = this.element.querySelector(".chosen");
    drawArena(...this.drawMap(panel.querySelector("canvas"), chosen, 600), agent.arena, 4);
    panel.querySelector("strong").textContent = `Unit ${agent.units[chosen]}`;
    const scores = agent.scores.flatMap(({ label, values }) => [
      make("dt", {}, label),
      make("dd", {}, readable(values[this.checkpoint.valueAsNumber][chosen])),
    ]);
    panel.querySelector("dl").replaceChildren(...scores);
  }
}
