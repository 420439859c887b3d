// Requests to the service.

const ANSWER_TIME_MS = 5000;

export class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const slideUrl = (id) => `api/slides/${encodeURIComponent(id)}`;

export async function request(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new HttpError(response.status, await response.text());
  return response;
}

/** It gives up in time, since a device that has lost power closes no link. */
export async function getJson(url) {
  const canceller = new AbortController();
  const timer = setTimeout(() => canceller.abort(), ANSWER_TIME_MS);
  try {
    return await (await request(url, {signal: canceller.signal})).json();
  } finally {
    clearTimeout(timer);
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
