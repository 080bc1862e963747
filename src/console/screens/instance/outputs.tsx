import { Eye, EyeOff } from 'lucide-react';
import { useState } from 'react';
import { MASKED } from '../../../model/changes.js';
import type { StoredOutput } from '../../../service/types.js';
import type { InstanceView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { PACE, useLive } from '../../api/live.js';
import { Action } from '../../ui/action.js';
import { Button } from '../../ui/button.js';
import { Card } from '../../ui/screen.js';
import { Loaded } from '../../ui/states.js';
import { Values } from '../../ui/values.js';

type AllOutputs = Record<string, StoredOutput>;

export function Outputs({ instance }: { instance: InstanceView }) {
  const { name, stateVersion: version } = instance;
  const live = useLive<AllOutputs>(at`/instances/${name}/outputs`, {}, { every: PACE.never, version });
  return (
    <Card title="Outputs">
      <Loaded live={live}>
        {(outputs) => (
          <Values
            ifEmpty="It has none."
            rows={Object.entries(outputs).map(([output, { json, hiddenBecause }]) => [
              output,
              json ?? <Secret key={version} {...{ instance, output, hiddenBecause }} />,
            ])}
          />
        )}
      </Loaded>
    </Card>
  );
}

/** The value is asked for by itself, and is kept nowhere but here. */
function Secret(props: { instance: InstanceView; output: string; hiddenBecause: string | undefined }) {
  const { instance, output, hiddenBecause } = props;
  const [json, setJson] = useState<string>();
  return (
    <span className="secret">
      <span>{json ?? MASKED}</span>
      {json === undefined ? (
        <Action<AllOutputs>
          {...{ label: 'Reveal', icon: Eye, title: `Reveal ${output}`, confirm: 'Show the secret' }}
          refusal={instance.refusals.reveal}
          command={() => ({ path: at`/instances/${instance.name}/secret-outputs`, body: { key: output } })}
          onDone={(answer) => setJson(answer[output]?.json)}
        >
          <p>It is shown on this screen, and the audit trail notes that you have read it.</p>
          {hiddenBecause && <p className="muted">Why it is hidden: {hiddenBecause}</p>}
        </Action>
      ) : (
        <Button icon={EyeOff} onPress={() => setJson(undefined)}>
          Hide
        </Button>
      )}
    </span>
  );
}
