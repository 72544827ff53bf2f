// Reads settings from the environment, as a test runner takes no flags of ours. An empty variable is not set.

export const text = (name: string) => process.env[name] || undefined;

export const list = (name: string) => text(name)?.split(",");

export function flag(name: string): boolean | undefined {
  const value = text(name);
  if (value === undefined) return undefined;
  if (/^(1|true|yes|on|0|false|no|off)$/i.test(value)) return /^(1|true|yes|on)$/i.test(value);
  throw new Error(`${name}: "${value}" is neither true nor false. Write 1 or 0.`);
}
