import { Refusal, find, parse, say } from "./dom.js";

export const sessionUrl = (chat) => `/api/sessions/${encodeURIComponent(chat)}/`;

// From the cookie, since logging in again in another tab changes it.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";

function refusal(status, body) {
  if (status === 401) find("#logged-out").hidden = false;
  try {
    return new Refusal(Object.values(JSON.parse(body)).flat().join(" "), status);
  } catch {
    return new Refusal(say(status ? "failed" : "offline"), status);
  }
}

async function request(url, options) {
  let response, body;
  try {
    response = await fetch(url, options);
    body = await response.text();
  } catch {
    throw refusal(0);
  }
  if (!response.ok) throw refusal(response.status, body);
  return body;
}

export async function getPart(path, query = {}) {
  return parse(await request(`/page/${path}?${new URLSearchParams(query)}`));
}

export const getJson = async (path) => JSON.parse(await request(`/page/${path}`));

export function change(method, url, data) {
  const headers = { "X-CSRFToken": csrfToken(), "Content-Type": "application/json" };
  return request(url, { method, headers, body: JSON.stringify(data) });
}

/** Not with fetch, which tells nothing of an upload's progress. */
export function upload(url, file, { onProgress, signal }) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    const form = new FormData();
    form.append("file", file);
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onloadend = () => {
      if (call.status === 201) resolve(JSON.parse(call.responseText)[0]);
      else reject(refusal(call.status, call.responseText));
    };
    signal.onabort = () => call.abort();
    call.open("POST", url);
    call.setRequestHeader("X-CSRFToken", csrfToken());
    call.send(form);
  });
}
