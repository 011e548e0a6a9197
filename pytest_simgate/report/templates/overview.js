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
  loadUnfolded();
  overview.addEventListener("click", (event) => {
    const target = document.getElementById(event.target.dataset.reveal);
    if (!target) return;
    event.preventDefault();
    target.open = true;
    target.scrollIntoView();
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
  // Allure takes the arrow keys, Tab and Enter for its own shortcuts, even when out of sight.
  const keepKeys = (event) => {
    if (overview.getBoundingClientRect().bottom > innerHeight / 2) event.stopImmediatePropagation();
  };
  addEventListener("keydown", keepKeys, true);
})();
