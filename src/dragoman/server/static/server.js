// What the server offers. It may be restarted with other models or settings at any time, so the page keeps asking.

import { RETRY_MILLISECONDS, get } from "./api.js";
import { byId, pause, setText } from "./dom.js";
import { showKeyField } from "./key.js";
import { setLanguages } from "./languages.js";

const POLL_MILLISECONDS = 5000;

// It sends "change" when it has learnt something new.
class Server extends EventTarget {
  settings; // From /frontend/settings and /editor/limits. It is undefined until the server has answered.
  #description; // The languages and the settings as JSON, by which to notice a change.

  async watch() {
    document.addEventListener("visibilitychange", () => this.refresh());
    while (true) {
      const isReachable = await this.refresh();
      await pause(isReachable ? POLL_MILLISECONDS : RETRY_MILLISECONDS);
    }
  }

  // Learn what the server has now, and return false if it doesn't answer.
  async refresh() {
    if (document.hidden && this.settings) return true;
    let replies;
    try {
      replies = await Promise.all([get("languages"), get("frontend/settings"), get("editor/limits")]);
    } catch (error) {
      setText(byId("connection"), error.message);
      return false;
    }
    setText(byId("connection"), "");
    if (JSON.stringify(replies) !== this.#description) this.#adopt(replies);
    return true;
  }

  #adopt(replies) {
    const [languages, settings, limits] = replies;
    this.#description = JSON.stringify(replies);
    this.settings = { ...settings, ...limits };
    setLanguages(languages, settings.language);
    showKeyField(settings.keyRequired);
    this.dispatchEvent(new Event("change"));
  }

  // Listen to a control that has nothing to choose or to send until the server has answered.
  listen(target, eventName, handler) {
    target.addEventListener(eventName, (event) => {
      if (this.settings) handler(event);
    });
  }
}

export const server = new Server();
