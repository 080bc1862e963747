import { Compass, TriangleAlert } from 'lucide-react';
import { useRouteError } from 'react-router';
import { messageOf } from '../../model/errors.js';
import { Button, LinkButton } from '../ui/button.js';
import { Screen } from '../ui/screen.js';
import { Empty } from '../ui/states.js';

export function NotFound() {
  return (
    <Screen title="Not found">
      <Empty icon={Compass} title="There is no page at this address" text="Check the link, or start from the fleet.">
        <LinkButton to="/fleet">Go to the fleet</LinkButton>
      </Empty>
    </Screen>
  );
}

export function Crashed() {
  const text = `Reload it, since the server may have been upgraded. If it fails again, please report this: ${messageOf(useRouteError())}`;
  return (
    <Screen title="Error">
      <Empty icon={TriangleAlert} title="This page could not be shown" text={text}>
        <Button onPress={() => location.reload()}>Reload</Button>
      </Empty>
    </Screen>
  );
}
