import { useLocation, useNavigate, useParams } from 'react-router';
import { type Query, withQuery } from '../api/http.js';

/** Where a list was turned to. Any other change begins it anew. */
const PLACE = ['offset', 'after'];

/** What a view shows is in its address, so that it can be shared and survives a reload. */
export function useAddress() {
  const { search, pathname, state } = useLocation();
  const navigate = useNavigate();
  const current = new URLSearchParams(search);
  return {
    get: (key: string) => current.get(key) ?? '',
    all: (key: string) => current.getAll(key),
    offset: Math.max(Math.trunc(Number(current.get('offset'))) || 0, 0),
    /** With `replace`, Back passes over this step. */
    set(change: Query, { replace = false, keepPlace = false } = {}) {
      // A change that was waiting for a pause in typing must not undo one that was made meanwhile.
      const now = new URLSearchParams(location.search);
      const kept = [...now.keys()].filter((key) => keepPlace || !PLACE.includes(key));
      const query = { ...Object.fromEntries(kept.map((key) => [key, now.getAll(key)])), ...change };
      void navigate(withQuery(pathname, query), { replace, state, preventScrollReset: true });
    },
    clear: () => void navigate(pathname, { state, preventScrollReset: true }),
  };
}

export const useNames = () => useParams() as { name: string; id: string };
