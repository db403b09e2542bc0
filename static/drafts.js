// What is typed in a form survives a swap, a refusal, a reload and signing in again. In the queue, it survives leaving too.
"use strict";

const drafts = JSON.parse(sessionStorage.getItem("drafts") ?? "{}");
const saveDrafts = () => sessionStorage.setItem("drafts", JSON.stringify(drafts));
const isTick = (field) => field.type === "checkbox" || field.type === "radio";
const setAsideFor = (name) => document.querySelector(`[data-sets-aside="${name}"]`);
let isComingBack = false;

function draftKey(field) {
  const form = field.form;
  if (form?.getAttribute("method") !== "post" || form.matches("[data-no-drafts]")) return null;
  if (!field.name || ["hidden", "password", "file", "submit", "button"].includes(field.type)) return null;
  const path = new URL(form.getAttribute("action") ?? form.getAttribute("hx-post") ?? "", location).pathname;
  return [path, field.name, field.type === "checkbox" ? field.value : ""].join(" ");
}

document.addEventListener("input", ({ target: field }) => {
  const key = draftKey(field);
  if (!key) return;
  drafts[key] = { value: field.type === "checkbox" ? field.checked : field.value, before: isTick(field) ? undefined : field.defaultValue };
  saveDrafts();
});

document.addEventListener("submit", ({ target: form, submitter }) => {
  isComingBack = form.getAttribute("method") === "post" && !form.matches("[hx-post]");
  const sent = [...form.elements].filter((field) => field.name !== submitter?.dataset.keeps).map(draftKey);
  for (const [key, draft] of Object.entries(drafts)) draft.sent = sent.includes(key);
  saveDrafts();
  if (form.getAttribute("action") === "/logout") sessionStorage.clear();
}, true);

// The answer never came, so whatever page is shown next says nothing about these.
function unsend() {
  Object.values(drafts).forEach((draft) => (draft.sent = false));
  saveDrafts();
}

document.addEventListener("htmx:sendError", unsend);
document.addEventListener("htmx:responseError", unsend);

function keepDraftsForSignIn() {
  isComingBack = true;
  unsend();
}

// Elsewhere than in the queue, to open a form afresh is to give up its draft.
addEventListener("pagehide", () => {
  if (isComingBack) return;
  for (const [key, draft] of Object.entries(drafts)) draft.left = !key.startsWith("/reviews");
  saveDrafts();
});

const isOpenedAfresh = performance.getEntriesByType("navigation")[0]?.type === "navigate";

function fill(field, value) {
  field.value = value;
  field.closest("details:not(.popover)")?.setAttribute("open", "");
  if (field.dataset.previews) preview(field);
}

function restoreDraft(field, { value, before }) {
  if (isTick(field)) return (field.checked = field.type === "radio" ? field.value === value : value);
  if (field.value === value) return;
  const aside = setAsideFor(field.name);
  const isOvertaken = before && field.defaultValue !== before;
  if (isOvertaken && aside) {
    aside.querySelector(".text").textContent = value;
    return (aside.hidden = false);
  }
  if (isOvertaken) showBanner("Someone has edited this text. The field holds your earlier draft.");
  fill(field, value);
}

function restoreDrafts() {
  const wasRefused = document.querySelector("#page :is(.notice.error, .problem)[data-announce]");
  for (const key of Object.keys(drafts)) if (drafts[key].sent && !wasRefused) delete drafts[key];
  unsend();
  for (const field of document.querySelectorAll("#page :is(input, textarea, select)")) {
    const key = draftKey(field);
    if (drafts[key]?.left && isOpenedAfresh) delete drafts[key];
    if (drafts[key]) restoreDraft(field, drafts[key]);
  }
  saveDrafts();
  showUnsaved(document.querySelector("[data-unsaved][hidden]"));
}

// A colleague has decided the review, so its form is gone.
function showUnsaved(card) {
  const texts = ["content", "note"].map((name) => drafts[`${card?.dataset.unsaved} ${name} `]?.value).filter(Boolean);
  if (!texts.length) return;
  card.querySelector(".text").textContent = texts.join("\n");
  card.hidden = false;
}

document.addEventListener("click", ({ target }) => {
  const name = target.dataset.takesBack;
  if (!name) return;
  const field = target.form.elements[name];
  fill(field, setAsideFor(name).querySelector(".text").textContent);
  field.dispatchEvent(new Event("input", { bubbles: true }));
  setAsideFor(name).hidden = true;
  field.focus();
});
