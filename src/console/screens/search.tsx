import { Search } from 'lucide-react';
import { Link } from 'react-router';
import type { SearchHit } from '../../service/types.js';
import { at, type Page, type Query, withQuery } from '../api/http.js';
import { PACE, useLive } from '../api/live.js';
import { useAddress } from '../ui/address.js';
import { TextFilter } from '../ui/filters.js';
import { CursorPager, PAGE } from '../ui/pager.js';
import { Screen } from '../ui/screen.js';
import { Empty, Loaded, NoMatch } from '../ui/states.js';
import { type Column, Table } from '../ui/table.js';
import { InstanceLink } from '../ui/text.js';
import { wordsIn } from '../ui/words.js';

const COLUMNS: Column<SearchHit>[] = [
  { header: 'Instance', cell: ({ instance }) => <InstanceLink name={instance} /> },
  {
    header: 'Address',
    cell: ({ instance, address }) => (
      <Link className="mono" to={withQuery(at`/instances/${instance}/resources`, { text: address })}>
        {address}
      </Link>
    ),
  },
  { header: 'Id', cell: ({ id }) => id && <span className="mono">{id}</span> },
];

export function SearchScreen() {
  const address = useAddress();
  const [text, type] = [address.get('text').trim(), address.get('type').trim()];
  return (
    <Screen title="Search" about="Which instance manages a resource. Sensitive values are never searched.">
      <div className="card flush">
        <div className="toolbar">
          <TextFilter name="text" label="An id, name, address or type" />
          <TextFilter name="type" label="Only this type" />
          <TextFilter name="labels" label="Only with KEY=VALUE" />
        </div>
        {text || type ? (
          <Hits
            query={{ text, type, label: wordsIn(address.get('labels')), after: address.get('after'), limit: PAGE }}
          />
        ) : (
          <Empty
            icon={Search}
            title="Search every instance's state"
            text="Type an id such as `vpc-0a1b`, a name, or a type such as `aws_s3_bucket`."
          />
        )}
      </div>
    </Screen>
  );
}

function Hits({ query }: { query: Query }) {
  const { clear } = useAddress();
  return (
    <Loaded live={useLive<Page<SearchHit>>('/search', query, { every: PACE.slow })}>
      {({ items, next }) =>
        items.length === 0 ? (
          <NoMatch what="resource" clear={clear} />
        ) : (
          <>
            <Table label="Resources" columns={COLUMNS} rows={items} />
            <CursorPager of="resources" next={next} />
          </>
        )
      }
    </Loaded>
  );
}
