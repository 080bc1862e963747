import { Menu } from '@base-ui/react/menu';
import { Check, CircleUser, LogOut } from 'lucide-react';
import { useState } from 'react';
import { describeGrant } from '../../model/access.js';
import { useCommand } from '../api/command.js';
import { sentenceCase } from '../ui/words.js';
import { useCaller } from './session.js';
import { applyTheme, storedTheme, THEMES, type Theme } from './theme.js';

export function Account() {
  const { name, grants } = useCaller();
  const [theme, setTheme] = useState(storedTheme);
  const { run, error } = useCommand();
  const choose = (chosen: Theme) => {
    applyTheme(chosen);
    setTheme(chosen);
  };
  return (
    <Menu.Root modal={false}>
      <Menu.Trigger className="account">
        <CircleUser aria-hidden />
        <span>
          <strong>{name}</strong>
          <small>{grants.map(describeGrant).join(', ')}</small>
        </span>
      </Menu.Trigger>
      <Menu.Portal>
        <Menu.Positioner className="floating" sideOffset={6} collisionPadding={8} align="start">
          <Menu.Popup className="popup menu">
            <Menu.RadioGroup value={theme} onValueChange={choose} aria-label="Theme">
              {THEMES.map((one) => (
                <Menu.RadioItem key={one} value={one}>
                  {sentenceCase(one)} theme
                  <Menu.RadioItemIndicator render={<Check aria-hidden />} />
                </Menu.RadioItem>
              ))}
            </Menu.RadioGroup>
            <Menu.Separator />
            <Menu.Item closeOnClick={false} onClick={() => run({ path: '/auth/logout' })}>
              {error ? 'Still signed in. Try again' : 'Sign out'} <LogOut aria-hidden />
            </Menu.Item>
          </Menu.Popup>
        </Menu.Positioner>
      </Menu.Portal>
    </Menu.Root>
  );
}
