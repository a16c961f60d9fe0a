// A strip at the foot of each page: the study's final score, and that nothing can be changed here.
(() => {
  const [strip, result, rule] = ["aside", "strong", "span"].map((tag) => document.createElement(tag));
  strip.id = "automl";
  strip.role = "status";
  strip.style.cssText = `position: fixed; inset: auto 0 0; z-index: 1250; padding: .5rem 1rem; display: flex;
    flex-wrap: wrap; gap: .1rem 1.5rem; font: 14px/1.35 system-ui, sans-serif; color: #fff; overflow-wrap: anywhere`;
  strip.style.background = "#1c2530";
  const close = Object.assign(document.createElement("button"), { textContent: "Hide", onclick: () => strip.remove() });
  close.style.cssText = "margin-left: auto; font: inherit; color: inherit; background: none; border: 0; cursor: pointer";
  strip.append(result, rule, close);
  document.body.append(strip);
  const room = document.head.appendChild(document.createElement("style"));
  new ResizeObserver(() => {
    room.textContent = `body, .MuiDrawer-paper { box-sizing: border-box; padding-bottom: ${strip.offsetHeight}px }`;
  }).observe(strip);

  let [shown, asked] = [null, 0];
  setInterval(async () => {
    const study = location.pathname.match(/\/studies\/(\d+)/)?.[1] ?? "0";
    if (study === shown && Date.now() - asked < 10_000) return;
    [shown, asked] = [study, Date.now()];
    const answer = await (await fetch(`/automl/${study}`)).json();
    if (study === shown) [result.textContent, rule.textContent] = [answer.result, answer.rule];
  }, 200);

  // The stock pages say only that a change failed, or nothing at all.
  function refuse({ reason }) {
    const refusal = Object.assign(document.createElement("div"), { role: "alert" });
    refusal.textContent = `Nothing was changed. ${reason}`;
    refusal.style.cssText = `position: fixed; inset: 1rem 1rem auto; z-index: 1500; padding: 1rem; border-radius: 4px;
      font: 16px system-ui, sans-serif; color: #fff; background: #b3261e`;
    document.body.append(refusal);
    setTimeout(() => refusal.remove(), 8000);
  }

  const stockFetch = window.fetch;
  window.fetch = async (...request) => {
    const response = await stockFetch(...request);
    if (response.status === 405) refuse(await response.clone().json());
    return response;
  };
})();
