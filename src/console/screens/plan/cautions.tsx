import { Shield } from 'lucide-react';
import type { PlanPage } from '../../../service/views/types.js';
import { Effects } from '../../ui/effects.js';
import { keyed } from '../../ui/keys.js';
import { Notice } from '../../ui/notice.js';
import { Prose } from '../../ui/text.js';
import { counted } from '../../ui/words.js';

const HARSH_SHOWN = 8;

/** What a reader must not miss. */
export function Cautions({ plan }: { plan: PlanPage }) {
  const { harsh, destroy, warnings, notes, differences, shortened } = plan;
  return (
    <>
      {harsh.count > 0 && (
        <Notice
          tone="bad"
          title={destroy ? 'It destroys the instance' : `${counted(harsh.count, 'change')} to look at first`}
        >
          <Effects few={{ ...harsh, first: harsh.first.slice(0, HARSH_SHOWN) }} rest="They come first below." />
        </Notice>
      )}
      {keyed(warnings, ({ summary }) => summary).map(([key, { summary, detail, where }]) => (
        <Notice key={key} tone="warn" title={`Warning: ${summary}`}>
          {where && <span className="mono">{where}</span>}
          <p className="verbatim">{detail}</p>
        </Notice>
      ))}
      {shortened > 0 && (
        <Notice tone="warn" title={`${counted(shortened, 'value')} too long to compare by attribute`}>
          <p>The diff leaves out the middle of each. The plan's text shows far more of a new value.</p>
        </Notice>
      )}
      <Notes notes={notes} />
      {differences.length > 0 && (
        <Notice tone="idle" title="It stores another spec">
          <p>What differs: {differences.join('; ')}.</p>
        </Notice>
      )}
    </>
  );
}

/** Tempeh's own, such as a change of settings or an object that may exist already. */
export function Notes({ notes }: Pick<PlanPage, 'notes'>) {
  return (
    notes.length > 0 && (
      <Notice tone="warn" title="Also note">
        <ul className="bullets">
          {keyed(notes, String).map(([key, note]) => (
            <li key={key}>
              <Prose text={note} />
            </li>
          ))}
        </ul>
      </Notice>
    )
  );
}

export function Protected({ name }: { name: string }) {
  return (
    <Notice tone="warn" icon={Shield} title={`${name} is protected`}>
      <p>Its protection holds this plan back. An approval overrides that.</p>
    </Notice>
  );
}
