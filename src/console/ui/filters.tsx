import { Search } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import { useAddress } from './address.js';

const PAUSE_MS = 250;

/** A text in the address, which follows the box once typing pauses. */
export function TextFilter({ name, label, keepPlace = false }: { name: string; label: string; keepPlace?: boolean }) {
  const address = useAddress();
  const inAddress = address.get(name);
  const [typed, setTyped] = useState(inAddress);
  const sent = useRef(inAddress);
  const send = useEffectEvent((text: string) => {
    if (text === sent.current) return;
    sent.current = text;
    address.set({ [name]: text }, { replace: true, keepPlace });
  });
  useEffect(() => {
    const timer = setTimeout(() => send(typed), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => {
    if (inAddress !== sent.current) setTyped(inAddress);
    sent.current = inAddress;
  }, [inAddress]);
  return (
    <label className="search">
      <Search aria-hidden />
      <input
        {...{ type: 'search', 'aria-label': label, placeholder: label, maxLength: 500 }}
        {...{ spellCheck: false, autoCapitalize: 'off' }}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
    </label>
  );
}

interface SelectProps {
  label: string;
  /** The words for no choice. */
  any: string;
  value: string;
  options: [value: string, text: string][];
  onChoose(value: string): void;
}

export function Select({ label, any, value, options, onChoose }: SelectProps) {
  const isListed = !value || options.some(([one]) => one === value);
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChoose(target.value)}>
      <option value="">{any}</option>
      {[...options, ...(isListed ? [] : [[value, value]])].map(([one, text]) => (
        <option key={one} value={one}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Sets one value in the address, or takes it out again. */
export function Toggle(props: { name: string; value: string; className?: string; children: ReactNode }) {
  const { name, value, className = 'chip', children } = props;
  const address = useAddress();
  const isOn = address.get(name) === value;
  return (
    <button
      type="button"
      className={className}
      aria-pressed={isOn}
      onClick={() => address.set({ [name]: isOn ? '' : value })}
    >
      {children}
    </button>
  );
}
