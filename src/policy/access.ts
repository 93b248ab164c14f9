/** What a tool call touches, in the terms that permission rules speak of. Paths are absolute. */
export type Access =
  | { kind: 'shell'; command: string }
  | { kind: 'read'; path: string }
  | { kind: 'write'; path: string }
  | { kind: 'fetch'; url: string }
  /** Rules can name only the tool. With `asks`, the call needs an allow rule or a person. */
  | { kind: 'plain'; asks: boolean }
