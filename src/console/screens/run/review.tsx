import type { AttributeValues } from '../../../model/fleet/values.js';
import type { Few, ReviewView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { Effects } from '../../ui/effects.js';
import { keyed } from '../../ui/keys.js';
import { Badge } from '../../ui/marks.js';
import { Notice } from '../../ui/notice.js';
import { Card } from '../../ui/screen.js';
import { Names, Prose } from '../../ui/text.js';
import { counted, number } from '../../ui/words.js';

interface ReviewProps {
  id: string;
  review: ReviewView;
}

/** Each name leads to that instance's plan in the run. */
const Planned = ({ id, few }: { id: string; few: Few<string> }) => (
  <Names few={few} to={(name) => at`/runs/${id}/plans/${name}`} />
);

function More({ few, what, id }: { few: Few<unknown>; what: string; id: string }) {
  const rest = few.count - few.first.length;
  return (
    rest > 0 && (
      <p className="muted">
        <Prose text={`${counted(rest, `more ${what}`)} in \`tempeh rollout status ${id} --json\`.`} />
      </p>
    )
  );
}

export function Harsh({ id, review: { harsh } }: ReviewProps) {
  return (
    <Effects
      few={harsh}
      rest="Each instance's plan has them all."
      after={({ instances }) => (
        <>
          in <Planned id={id} few={instances} />
        </>
      )}
    />
  );
}

export function Settings({ id, review: { settings } }: ReviewProps) {
  return (
    settings.count > 0 && (
      <Notice tone="warn" title="It changes settings">
        <ul className="bullets">
          <Differences few={settings} />
        </ul>
        <More few={settings} what="setting" id={id} />
      </Notice>
    )
  );
}

function Differences({ few }: { few: ReviewView['differences'] }) {
  return keyed(few.first, ({ text }) => text).map(([key, { text, instances }]) => (
    <li key={key}>
      <span className="mono">{text}</span> in <Names few={instances} />
    </li>
  ));
}

export function Cautions({ id, review }: ReviewProps) {
  const { harsh, warnings } = review;
  return (
    <>
      {harsh.count > 0 && (
        <Notice tone="bad" title="Look at these first">
          <Harsh {...{ id, review }} />
        </Notice>
      )}
      <Settings {...{ id, review }} />
      {keyed(warnings.first, ({ summary }) => summary).map(([key, { summary, detail, instances }]) => (
        <Notice key={key} tone="warn" title={`Warning: ${summary}`}>
          <p className="verbatim">{detail}</p>
          <p>
            In <Planned id={id} few={instances} />.
          </p>
        </Notice>
      ))}
      <More few={warnings} what="warning" id={id} />
    </>
  );
}

export function Review({ id, review }: ReviewProps) {
  const { groups, differences, unchanged } = review;
  const others = [
    [review.restated, 'Store a new spec or settings, and change no resource'],
    [review.deferred, 'Cannot be planned until what they need is applied'],
    [review.protected, 'Protected, so each waits for an approval of its own'],
    [review.orphans, 'No longer in the manifest, and left alone'],
  ] as const;
  return (
    <Card
      title="Review"
      flush
      aside={
        <span className="muted">
          {counted(groups.count, 'group')}, {number(unchanged)} unchanged
        </span>
      }
    >
      {groups.first.map(({ effects, instances, values }) => (
        <article key={instances.first[0]} className="version stack">
          <div>
            <h3>
              {counted(instances.count, 'instance')} {instances.count === 1 ? 'does' : 'do'} this
            </h3>
            <p>
              <Planned id={id} few={instances} />
            </p>
          </div>
          <Effects few={effects} rest="Each instance's plan has them all." />
          {values.first.length > 0 && (
            <div className="diff">
              {values.first.map((one) => (
                <Values key={`${one.address} ${one.attribute}`} id={id} attribute={one} />
              ))}
            </div>
          )}
          <More few={values} what="attribute" id={id} />
        </article>
      ))}
      <div className="version stack">
        <More few={groups} what="group" id={id} />
        <ul className="bullets">
          <Differences few={differences} />
          {others.map(
            ([few, text]) =>
              few.count > 0 && (
                <li key={text}>
                  {text}: <Names few={few} />
                </li>
              ),
          )}
        </ul>
        <More few={differences} what="difference" id={id} />
      </div>
    </Card>
  );
}

/** The rarest comes first. It is odd where the commonest outnumbers it by two to one. */
function Values({
  id,
  attribute: { address, attribute, values, omitted },
}: {
  id: string;
  attribute: AttributeValues;
}) {
  const commonest = values.at(-1)?.count ?? 0;
  const shown = values.filter((_, index) => index < 4 || index === values.length - 1);
  const rest = omitted + values.length - shown.length;
  return (
    <div className="attribute">
      <div className="path">{attribute ? `${address}.${attribute}` : address}</div>
      <div>
        {shown.map(({ value, excerpt = value, count, instances }) => (
          <div key={value} className="setting">
            <span>{excerpt}</span>
            <span className="who">
              {2 * count <= commonest && <Badge state="tainted" text="Odd" />}{' '}
              {count <= 3 ? <Planned id={id} few={{ count, first: instances }} /> : counted(count, 'instance')}
            </span>
          </div>
        ))}
        {rest > 0 && <div className="setting muted">and {counted(rest, 'more value')}</div>}
      </div>
    </div>
  );
}
