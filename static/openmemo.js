// Keys and announcements. Every page works without this file.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isField = (element) => element.matches("input:not([type=checkbox], [type=radio]), textarea, select");
const TIME_TO_READ = 600; // Milliseconds after a decision in which a second press is a slip.
let decidedAt = -Infinity;

function activate(control) {
  if (!isField(control)) {
    control.click();
    return control.matches("summary") && control.parentElement.querySelector("button")?.focus();
  }
  const folded = control.closest("details");
  if (folded) folded.open = true;
  control.focus();
  control.setSelectionRange(control.value.length, control.value.length);
}

function step(direction) {
  const links = all("[data-steps] .entry");
  links[Math.max(0, links.indexOf(document.activeElement) + direction)]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.name === "comment") event.target.form.querySelector("button").click();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") {
    all(".popover[open]").forEach((popover) => (popover.open = false));
    return event.target.blur();
  }
  // A key that is held, or pressed while a page is on its way, would act on an item that nobody has read.
  if (isField(event.target) || event.repeat || document.querySelector(".htmx-request, .popover[open]")) return;
  const control = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (control) {
    event.preventDefault();
    activate(control);
  } else if (event.key === "?") document.getElementById("shortcuts").showModal();
  else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  const tooSoon = event.detail > 1 || performance.now() - decidedAt < TIME_TO_READ;
  if (tooSoon && button?.closest(".decision")) return event.preventDefault();
  all(".popover[open]").forEach((popover) => (popover.open = popover.contains(event.target)));
  if (button?.dataset.ticks) all(`[name=${button.dataset.ticks}]:not(:checked)`).forEach((box) => box.click());
  if (button?.matches("[data-prints]")) print();
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
  if (button?.dataset.copies) {
    const source = document.getElementById(button.dataset.copies);
    getSelection().selectAllChildren(source); // Without HTTPS there is no clipboard, and this is the next best.
    await navigator.clipboard?.writeText(source.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  }
}, true);

document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select, .filters [type=checkbox]")) event.target.form.requestSubmit();
});

function preview(field) {
  all(`[data-preview=${field.dataset.previews}]`).forEach((card) => (card.textContent = field.value));
}

document.addEventListener("input", (event) => event.target.dataset.previews && preview(event.target));

async function recount() {
  const reply = document.hidden || !all("[data-count]").length ? null : await fetch("/reviews/counts", { redirect: "manual" }).catch(() => null);
  if (!reply?.ok) return;
  const counts = await reply.json();
  for (const shown of all("[data-count]")) {
    const count = counts[shown.dataset.count].toLocaleString("en");
    // The list stays as it is: nothing may move under a reviewer's keys.
    if (shown.textContent !== count) all("[data-when-changed]").forEach((notice) => (notice.hidden = false));
    shown.textContent = count;
    if (shown.matches(".count")) shown.hidden = count === "0";
  }
}

setInterval(recount, 10_000);
document.addEventListener("visibilitychange", recount);

function arrived() {
  // So that keys can scroll them.
  all(".text, .scrolls, pre").filter((box) => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth).forEach((box) => (box.tabIndex = 0));
  if (matchMedia("(max-width: 860px)").matches) document.querySelector(".sidebar details").open = false;
  restoreDrafts();
  all("details[open] [data-previews]").forEach(preview);
  document.querySelector(".queue-list [aria-current]")?.scrollIntoView({ block: "nearest" });
  document.getElementById("announcer").textContent = all("[data-announce]").map((each) => each.textContent).join(" ");
}

function showBanner(message) {
  const banner = document.getElementById("banner");
  banner.textContent = message;
  banner.hidden = !message;
}

document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.status !== 401) return;
  // Come back to this page after signing in, whichever address the form was sent to.
  if (detail.requestConfig.verb === "post") {
    history.replaceState(null, "", detail.pathInfo.requestPath);
    keepDraftsForSignIn();
  }
});

document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (detail.target.id !== "page") return;
  showBanner("");
  arrived();
  if (detail.requestConfig.verb === "post") decidedAt = performance.now();
  if (detail.requestConfig.verb === "post" || document.querySelector(".queue")) scrollTo(0, 0);
  if (document.activeElement.closest(".filters select")) return;
  if (document.activeElement.matches("[type=search]")) document.activeElement.blur();
  // Never a button: a second Enter must not decide the next item.
  document.querySelector("[data-focus], [aria-invalid=true]")?.focus({ preventScroll: true });
});

document.addEventListener("htmx:responseError", ({ detail }) => {
  const page = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
  const cause = page.querySelector("#error-message, .notice.error")?.textContent;
  showBanner(cause ?? `The server answered with error ${detail.xhr.status}. What you typed is still here.`);
});

document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers.Accept = "text/html"));
document.addEventListener("htmx:sendError", () => showBanner("The server cannot be reached. What you typed is still here."));
arrived();
