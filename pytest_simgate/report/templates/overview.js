(() => {
  const overview = document.getElementById("simgate");
  for (const element of overview.querySelectorAll("[data-media]")) {
    const bytes = Uint8Array.from(atob(simgateMedia[element.dataset.media]), (c) => c.charCodeAt(0));
    const type = element.dataset.type;
    // An SVG opened from a blob address could run its scripts as this page.
    const address = type.startsWith("image/")
      ? `data:${type};base64,${simgateMedia[element.dataset.media]}`
      : URL.createObjectURL(new Blob([bytes], { type }));
    element[element.tagName === "A" ? "href" : "src"] = address;
  }
  overview.addEventListener("click", (event) => {
    const target = document.getElementById(event.target.dataset.reveal);
    if (!target) return;
    event.preventDefault();
    target.open = true;
    target.scrollIntoView();
  });
  // Allure owns the address after the #. On its inner pages only the decision and notices stay.
  const follow = () => overview.classList.toggle("aside", /^#\/?./.test(location.hash));
  for (const name of ["hashchange", "popstate", "pushState", "replaceState"]) {
    addEventListener(name, follow);
  }
  follow();
})();
