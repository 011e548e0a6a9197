(() => {
  const overview = document.getElementById("simgate");
  const load = (element) => {
    const [encoded, type] = [simgateMedia[element.dataset.media], element.dataset.type];
    const bytes = () => Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0));
    // An SVG opened from a blob address could run its scripts as this page.
    element[element.tagName === "A" ? "href" : "src"] = type.startsWith("image/")
      ? `data:${type};base64,${encoded}`
      : URL.createObjectURL(new Blob([bytes()], { type }));
  };
  // A browser has few video decoders to give, so a file loads only once it is unfolded.
  const loadUnfolded = () => {
    for (const element of overview.querySelectorAll("[data-media]:not([src], [href])")) {
      if (!element.closest("details:not([open])")) load(element);
    }
  };
  overview.addEventListener("toggle", loadUnfolded, true);
  // A chart scrolls sideways rather than shrink until its labels cannot be read.
  const SCALE = 0.66; // makes 12 px of 10 pt at 130 dots an inch
  const [PHONE_PX, WIDEST_PX] = [340, 1100];
  const keepReadable = ({ target }) => {
    if (target.tagName !== "IMG") return;
    const widthPx = Math.max(target.naturalWidth * SCALE, Math.min(target.naturalWidth, PHONE_PX));
    Object.assign(target.style, { width: `${Math.min(widthPx, WIDEST_PX)}px`, maxWidth: "none" });
  };
  overview.addEventListener("load", keepReadable, true);
  loadUnfolded();

  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const commandBlock = (purpose, text) => {
    const block = document.getElementById("simgate-command").content.cloneNode(true);
    block.querySelector("span").textContent = purpose;
    block.querySelector("pre").textContent = text;
    return block;
  };
  const filmBlock = ([media, type, divergence], titles) => {
    const video = make("video", { controls: true, muted: true, loop: true, playsInline: true });
    Object.assign(video.dataset, { media, type });
    load(video);
    const sides = titles.length === 2 ? ["Left: ", "Right: "] : [""];
    const captions = titles.map((title, place) => make("span", {}, sides[place] + title));
    const figure = make("figure", { className: "film" }, video, make("figcaption", {}, ...captions));
    return [figure, make("p", { className: "quiet" }, divergence)];
  };
  const episodeBlocks = (view, seed) => {
    const cells = view.cells.map((place) => simgateEpisodes.cells[place]);
    const commands = [commandBlock("Run it again", view.rerun.join(seed))];
    if (view.replay) commands.push(commandBlock("Film it", view.replay.join(seed)));
    if (!cells[0].episodes[seed]) {
      const isWhole = simgateEpisodes.isWhole;
      const someSeeds = Object.keys(cells[0].episodes).slice(0, 10).join(", ") || "none";
      const said = isWhole ? `did not run here, as when a run stops early. Some that did: ${someSeeds}.` : "is not in this page. See episodes.jsonl.";
      return [make("p", {}, `Seed ${seed} ${said}`), ...(isWhole ? [] : commands)];
    }
    const sides = cells.filter((cell) => cell.episodes[seed]).map((cell) => {
      const [page, error, ...values] = cell.episodes[seed];
      const metrics = new Map(cell.metrics.map((name, place) => [name, values[place]]));
      return { title: cell.title, page, metrics: error ? new Map([["error", error]]) : metrics };
    });
    const titles = sides.map((side) => side.title);
    const row = (tag, texts) => make("tr", {}, ...texts.map((text) => make(tag, {}, text ?? "")));
    const names = new Set(sides.flatMap((side) => [...side.metrics.keys()]));
    const rows = [...names].map((name) => row("td", [name, ...sides.map((s) => s.metrics.get(name))]));
    const link = make("a", { className: "allure", href: `#${sides[0].page}` }, "Open in Allure");
    return [
      make("h5", {}, `Seed ${seed} `, sides[0].page && document.getElementById("app") ? link : ""),
      ...(view.videos[seed] ? filmBlock(view.videos[seed], titles) : []),
      ...commands,
      make("table", {}, row("th", ["", ...titles]), ...rows),
    ];
  };
  // `chooser` is a list of seeds or the form, and the episode appears right below it.
  const showEpisode = (chooser, view, seed) => {
    const panel = chooser.nextElementSibling;
    for (const video of panel.querySelectorAll("video")) URL.revokeObjectURL(video.src);
    panel.replaceChildren(...episodeBlocks(simgateEpisodes.views[view], seed));
    panel.focus();
  };
  overview.querySelector(".finder")?.addEventListener("submit", (event) => {
    event.preventDefault();
    const { view, seed } = event.target.elements;
    showEpisode(event.target, view.value, String(BigInt(seed.value)));
  });

  const copy = async (button) => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    // The clipboard is closed to a page that is served without https.
    const write = async () => navigator.clipboard.writeText(text.textContent).then(() => true);
    const isCopied = await write().catch(() => document.execCommand("copy"));
    button.textContent = isCopied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };

  // A jump keeps the address, which is Allure's, but is a step in the history all the same.
  const jumpLinks = [...overview.querySelectorAll("[data-reveal]")];
  const jump = (link) => {
    const target = document.getElementById(link.dataset.reveal);
    history.replaceState({ simgateLink: jumpLinks.indexOf(link) }, "");
    history.pushState(null, "");
    const focused = target.querySelector(":scope > summary") ?? Object.assign(target, { tabIndex: -1 });
    target.open = true;
    target.scrollIntoView();
    focused.focus({ preventScroll: true });
  };
  addEventListener("popstate", ({ state }) => jumpLinks[state?.simgateLink]?.focus());

  overview.addEventListener("click", (event) => {
    const { target } = event;
    if (target.matches(".command button")) copy(target);
    if (!target.matches("[data-reveal], [data-seed]")) return;
    event.preventDefault();
    if (target.dataset.reveal) return jump(target);
    target.parentElement.querySelector("[aria-current]")?.removeAttribute("aria-current");
    target.setAttribute("aria-current", "true");
    showEpisode(target.parentElement, target.parentElement.dataset.view, target.dataset.seed);
  });

  // Allure owns the address after the #. On its inner pages only the decision and notices stay.
  let leftAtPx = 0;
  const follow = () => {
    const isAside = /^#\/?[^/]/.test(location.hash);
    if (isAside === overview.classList.contains("aside")) return;
    if (isAside) leftAtPx = scrollY;
    overview.classList.toggle("aside", isAside);
    scrollTo(0, isAside ? 0 : leftAtPx);
  };
  for (const name of ["hashchange", "popstate", "pushState", "replaceState"]) {
    addEventListener(name, follow);
  }
  follow();

  // Allure takes the arrows, Space, Tab and Enter for its own shortcuts, even when out of sight.
  // Stopping the event would keep it from a video's controls too, so only its name is hidden.
  const keepKey = (event) => {
    const isInView = overview.getBoundingClientRect().bottom > innerHeight / 2;
    const isOurs = event.target === document.body ? isInView : overview.contains(event.target);
    if (isOurs) Object.defineProperties(event, { key: { value: "" }, code: { value: "" } });
  };
  addEventListener("keydown", keepKey, true);
})();
