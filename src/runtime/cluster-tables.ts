// What only a cluster fills. Every database has them, so that there is one format.
export const clusterTables: string[] = []
