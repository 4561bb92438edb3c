const [question, findings, problem, download, finish] = [
  "question", "findings", "problem", "download", "finish",
].map((id) => document.getElementById(id));
// Findings wait for a pause, so that on a large table they do not hold up the next question.
const PAUSE_MS = 250;
// Nobody judges a row sooner than this after the last answer, or after first seeing it.
const AFTER_PRESS_MS = 250, AFTER_SIGHT_MS = 80;
const DOUBLE_CLICK_GAP_MS = 300;
let waiting = false;
let pressed = -Infinity, shown = -Infinity, mouseDown = 0;
let pause;

// Every address carries the token, which is the query of the page's own.
download.href = "/members.csv" + location.search;

class Refusal extends Error {}

async function request(path, method) {
  const response = await fetch(path + location.search, { method });
  if (response.status >= 500) throw new Error(response.statusText);
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

async function showFindings() {
  clearTimeout(pause);
  try {
    findings.innerHTML = await (await request("/findings", "GET")).text();
  } catch (error) {
    if (!problem.hidden) return; // What became of an answer matters more.
    complain(error instanceof Refusal ? error.message : "The server does not reply. Start it again.");
  }
}

async function showRule() {
  if (finish.isConnected) await showFindings();
  const rule = document.getElementById("rule");
  rule?.scrollIntoView({ block: "center" });
  rule?.classList.add("asked");
}

// The server stops at Finish, so the page must hold the rows by then.
async function keepResult() {
  await showFindings();
  download.href = URL.createObjectURL(await (await request("/members.csv", "GET")).blob());
}

function isTooSoon(event) {
  // Browsers also count two quick clicks as a double click. In a true one, the pause between
  // the clicks is short, or not much longer than the button is held.
  const [gap, hold] = [mouseDown - pressed, event.timeStamp - mouseDown];
  if (event.detail > 1 && gap < Math.max(DOUBLE_CLICK_GAP_MS, 1.5 * hold)) return true;
  return event.timeStamp - pressed < AFTER_PRESS_MS || event.timeStamp - shown < AFTER_SIGHT_MS;
}

async function press(button, event) {
  if (waiting || (button !== finish && isTooSoon(event))) {
    complain("Not recorded: that came too soon after the last answer. Look at the row, and press again.");
    return;
  }
  [waiting, pressed] = [true, event.timeStamp];
  clearTimeout(pause);
  complain("");
  const focused = document.activeElement === button && button.getAttribute("aria-keyshortcuts");
  try {
    if (button === finish) await keepResult().catch(() => download.remove());
    question.innerHTML = await (await request(button.dataset.post, "POST")).text();
    shown = performance.now();
    if (button === finish) finish.remove();
    else pause = setTimeout(showFindings, PAUSE_MS);
    if (focused) buttonFor(focused)?.focus();
    scrollTo(0, 0);
  } catch (error) {
    complain(
      error instanceof Refusal
        ? `That did not go through. ${error.message}`
        : "The server did not reply, so that may have been saved or not. Start it again and open " +
            "the address that it prints: the page will show where the review stands.",
    );
  }
  waiting = false;
}

function buttonFor(key) {
  return document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
}

function use(button, event) {
  if (!button || button.disabled) return;
  if (button.id === "all") question.classList.toggle("all");
  else if (button.matches(".unfold")) button.closest("tr").classList.add("open");
  else if (button.id === "add-seed") addSeed(button, event);
  else press(button, event);
}

function addSeed(button, event) {
  const member = document.getElementById("member").value.trim();
  button.dataset.post = "/seed/" + encodeURIComponent(member);
  if (member) press(button, event);
  else complain("Type the row or id of a member first.");
}

// A button that kept the focus after a click would take the next Space, which is meant to scroll.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  mouseDown = event.timeStamp;
  event.preventDefault();
  document.activeElement.blur();
});
addEventListener("click", (event) => use(event.target.closest("button"), event));
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.id === "member") {
    if (event.key === "Enter") use(document.getElementById("add-seed"), event);
  } else if (event.key.toLowerCase() === "r") showRule();
  else use(buttonFor(event.key.toLowerCase()), event);
});
showFindings();
