import { ScrollText } from 'lucide-react';
import type { AuditEntry } from '../../../model/audit.js';
import type { Page } from '../../api/http.js';
import { useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { AuditTable } from '../../ui/audit-table.js';
import { Notice } from '../../ui/notice.js';
import { CursorPager } from '../../ui/pager.js';
import { Card } from '../../ui/screen.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Message } from '../../ui/text.js';
import { hasFailed, OperationLog, useProgress } from '../operation.js';
import { useInstance } from './context.js';

export function LogsTab() {
  const { name, operation, lastOperation } = useInstance();
  const latest = operation?.id ?? lastOperation;
  const query = { instance: name, newestFirst: true, limit: 20, after: useAddress().get('after') };
  const requests = useLive<Page<AuditEntry>>('/audit', query);
  return (
    <>
      {latest ? (
        <Latest key={latest} name={name} id={latest} />
      ) : (
        <Empty icon={ScrollText} title="No log yet" text="Each plan, apply and refresh leaves one." />
      )}
      <Card title="Requests" flush>
        <Loaded live={requests}>
          {({ items, next }) => (
            <>
              <AuditTable entries={items} ofOne />
              <CursorPager of="requests" next={next} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

function Latest({ name, id }: { name: string; id: string }) {
  return (
    <Loaded live={useProgress(name, id)}>
      {(operation) => (
        <>
          <OperationLog title="Latest log" {...{ name, id, operation }} />
          {hasFailed(operation) && (
            <Notice tone="bad" title="How it ended">
              <Message text={operation.message ?? ''} />
            </Notice>
          )}
        </>
      )}
    </Loaded>
  );
}
