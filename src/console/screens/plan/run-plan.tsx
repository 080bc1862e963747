import { at } from '../../api/http.js';
import { PACE } from '../../api/live.js';
import { useNames } from '../../ui/address.js';
import { LinkButton } from '../../ui/button.js';
import { Screen } from '../../ui/screen.js';
import { Loaded } from '../../ui/states.js';
import { PlanBody, usePlanPage } from './changes.js';

export function RunPlanScreen() {
  const { id, name } = useNames();
  const path = at`/runs/${id}/plans/${name}`;
  const live = usePlanPage(`${path}/changes`, PACE.slow);
  return (
    <Screen
      title={`Plan of ${name}`}
      trail={[
        ['Runs', '/runs'],
        [id, at`/runs/${id}`],
      ]}
      about="As the run put it up for approval. It is approved with the run."
      actions={<LinkButton to={at`/instances/${name}`}>Go to {name}</LinkButton>}
    >
      <Loaded live={live}>{(plan) => <PlanBody {...{ plan, path }} />}</Loaded>
    </Screen>
  );
}
