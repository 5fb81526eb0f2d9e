// The page's line to its server.

/** @type {string | null} */
let token;

function takeToken() {
  token = location.hash.slice(1) || sessionStorage.getItem('token');
  sessionStorage.setItem('token', token ?? '');
  history.replaceState(null, '', '/');
}
takeToken();
addEventListener('hashchange', takeToken);

/**
 * Throws an error whose message is fit to show.
 * @param {string} path
 */
export async function load(path) {
  const response = await fetch(`api/${path}`, { headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw new Error('The session does not answer, and may have ended. If it is running, `cordon dashboard` prints its address.');
  });
  if (response.status === 401) throw new Error('This address lacks the right token. Open the one that `cordon dashboard` prints.');
  const view = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  if (view.error) throw new Error(view.error);
  return view;
}
