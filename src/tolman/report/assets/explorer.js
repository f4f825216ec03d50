/** Give a menu these options, and select one by its index. */
function fill(select, labels, selected) {
  select.replaceChildren(...labels.map((label) => new Option(label, label)));
  select.selectedIndex = selected;
}

widget("explorer", (element, data) => {
  const conditionMenu = element.querySelector('[name="condition"]');
  const agentMenu = element.querySelector('[name="agent"]');
  const maps = new UnitMaps(element.querySelector(".maps"), data.palette, () => {
    if (element.ariaBusy === "true" || replay.element.hidden) return;
    replay.sort();
    replay.draw();
  });
  const replay = new Replay(element.querySelector(".replay"), data, maps);
  const candidates = () => data.agents.filter((agent) => agent.condition === conditionMenu.value);
  const picked = () => candidates()[agentMenu.selectedIndex];

  async function showAgent() {
    const agent = picked();
    element.ariaBusy = true;
    const packed = [agent.maps, ...agent.episodes.map((episode) => episode.activity)];
    const [shades, ...activities] = await Promise.all(packed.map(unpack));
    if (agent !== picked()) return; // another was picked meanwhile
    maps.show(agent, shades);
    replay.show(agent.episodes, activities);
    element.ariaBusy = false;
  }

  function showCondition() {
    fill(agentMenu, candidates().map((agent) => agent.name), 0);
    showAgent();
  }

  fill(conditionMenu, [...new Set(data.agents.map((agent) => agent.condition))], 0);
  conditionMenu.addEventListener("change", showCondition);
  agentMenu.addEventListener("change", showAgent);
  addEventListener("resize", () => maps.changed());
  showCondition();
});
