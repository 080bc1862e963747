// Preloaded into a process, it starts that process's clock at the time in CLOCK_STARTS_AT.
const RealDate = Date;
const offsetMs = RealDate.parse(process.env.CLOCK_STARTS_AT) - RealDate.now();
const now = () => RealDate.now() + offsetMs;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, kind) => Reflect.construct(target, args.length > 0 ? args : [now()], kind),
  get: (target, key) => (key === 'now' ? now : target[key]),
});
