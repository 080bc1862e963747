export function Brand() {
  return (
    <span className="brand">
      <span className="logo" /> Tempeh
    </span>
  );
}
