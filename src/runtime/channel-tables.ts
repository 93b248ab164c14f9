// The tables of `channels/`. They are here because the format's versions are.
export const channelTables: string[] = []
