import { Link } from 'react-router';
import { describeEngine, shortCommit } from '../../../model/inventory.js';
import type { InstanceView } from '../../../service/views/types.js';
import { withQuery } from '../../api/http.js';
import { useAddress } from '../../ui/address.js';
import { Diff } from '../../ui/diff.js';
import { keyed } from '../../ui/keys.js';
import { Badge } from '../../ui/marks.js';
import { PAGE, Pager } from '../../ui/pager.js';
import { Card, Facts } from '../../ui/screen.js';
import { Names, Prose, Time } from '../../ui/text.js';
import { Values } from '../../ui/values.js';
import { useInstance } from './context.js';
import { Outputs } from './outputs.js';

export function OverviewTab() {
  const instance = useInstance();
  const inputs = Object.entries(instance.spec?.inputs ?? {});
  return (
    <>
      {instance.drift.length > 0 && <DriftCard drift={instance.drift} />}
      <div className="columns">
        <div className="stack">
          <Spec instance={instance} />
          <Settings instance={instance} />
        </div>
        <div className="stack">
          <Card title="Inputs">
            <Values
              rows={inputs.map(([name, value]) => [name, JSON.stringify(value, null, 2)])}
              ifEmpty="None is stored."
            />
          </Card>
          <Outputs instance={instance} />
        </div>
      </div>
    </>
  );
}

function DriftCard({ drift }: Pick<InstanceView, 'drift'>) {
  const asked = useAddress().offset;
  const offset = asked < drift.length ? asked : 0;
  return (
    <Card title="Drift" flush aside={<span className="muted">− as last applied, + as found</span>}>
      {keyed(drift.slice(offset, offset + PAGE), ({ address }) => address).map(
        ([key, { address, kind, attributes }]) => (
          <details key={key} className="change" open={kind === 'changed'}>
            <summary>
              <Badge
                state={kind === 'vanished' ? 'delete' : 'update'}
                text={kind === 'vanished' ? 'Vanished' : 'Changed'}
              />
              <span className="mono">{address}</span>
            </summary>
            <Diff attributes={attributes} />
          </details>
        ),
      )}
      <Pager of="drift" window={{ total: drift.length, offset }} />
    </Card>
  );
}

function Spec({
  instance: { spec, module, stateVersion, partial, dependsOn, dependants },
}: {
  instance: InstanceView;
}) {
  const providers = Object.entries(spec?.providers ?? {}).map((pair) => pair.join(' '));
  return (
    <Card title="Spec">
      <Facts
        rows={[
          ['Module', module && <span className="mono">{module}</span>],
          [
            'Version',
            spec && (
              <Link className="mono" to={withQuery('/fleet', { version: spec.moduleDigest })}>
                {spec.moduleDigest}
              </Link>
            ),
          ],
          ['Commit', spec?.commit && <span className="mono">{shortCommit(spec.commit)}</span>],
          ['Engine', spec && describeEngine(spec.engine)],
          ['Layout', spec?.layout],
          ['Providers', providers.join(', ')],
          ['Depends on', dependsOn.length > 0 && <Names few={{ count: dependsOn.length, first: dependsOn }} />],
          [
            dependants.length < 10 ? 'Needed by' : 'Needed by, among others',
            dependants.length > 0 && <Names few={{ count: dependants.length, first: dependants }} />,
          ],
          ['State version', stateVersion ? `${stateVersion}${partial ? ' (partial)' : ''}` : 'None yet'],
        ]}
      />
    </Card>
  );
}

function Settings({ instance }: { instance: InstanceView }) {
  const { protect, protectExcept, approvals, onDrift, onDoubt, timeout, pool, planPool } = instance;
  const { lastGoodCheck, noQuickCheck } = instance;
  const except = protectExcept.length > 0 ? `, except ${protectExcept.join(', ')}` : '';
  return (
    <Card title="Settings and checks">
      <Facts
        rows={[
          ['Protected', protect ? `Yes${except}` : 'No'],
          ['Approvals', approvals > 0 ? `${approvals} for each change, besides its author` : 'None needed'],
          ['On drift', onDrift],
          ['On doubt', onDoubt],
          ['Timeout', timeout],
          ['Pool', pool],
          ['Plan pool', planPool],
          ['Last good check', lastGoodCheck ? <Time at={lastGoodCheck} /> : 'Never'],
          ['Quick checks', noQuickCheck && <Prose text={`None, since ${noQuickCheck}`} />],
        ]}
      />
    </Card>
  );
}
