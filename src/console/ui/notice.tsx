import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert, UserCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Tone } from './marks.js';
import { Prose } from './text.js';

const ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, wait: UserCheck, busy: Info, idle: Info };

interface NoticeProps {
  tone: Tone;
  icon?: LucideIcon;
  title: string;
  /** A screen reader tells it at once. */
  urgent?: boolean;
  /** The next step. */
  action?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone, icon: Icon = ICONS[tone], title, urgent, action, children }: NoticeProps) {
  return (
    <div className={`notice ${tone}`} role={urgent ? 'alert' : undefined}>
      <Icon aria-hidden />
      <div className="said">
        <strong>
          <Prose text={title} />
        </strong>
        {children}
      </div>
      {action && <div className="actions">{action}</div>}
    </div>
  );
}
