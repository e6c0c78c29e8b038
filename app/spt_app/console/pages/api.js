// The console's JSON routes.

export const API = "/console/api";

export async function ask(path, { method = "GET", body, signal } = {}) {
  let response;
  try {
    const json = body ? { body: JSON.stringify(body), headers: { "content-type": "application/json" } } : {};
    response = await fetch(API + path, { method, signal, ...json });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Check that it runs.");
  }
  if (response.status === 401) throw new Error("The server has been restarted. Reload the page to sign in.");
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({ detail: `The server has failed (${response.status}).` }));
    throw Object.assign(new Error(refusal.detail), { status: response.status });
  }
  return response;
}

export const json = async (path, options) => (await ask(path, options)).json();
