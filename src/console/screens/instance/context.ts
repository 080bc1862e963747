import { useOutletContext } from 'react-router';
import type { InstanceView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { useLive } from '../../api/live.js';

/** It is read again at once when `version` changes. */
export const useOverview = (name: string, version?: string) =>
  useLive<InstanceView>(at`/instances/${name}/overview`, {}, { version, decisive: true });

/** For a tab of the instance's screen. */
export const useInstance = (): InstanceView => useOutletContext();
