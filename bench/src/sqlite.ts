// The product's own build of SQLite. The peers take it from here, and so need not compile another.
export { default as Database } from 'better-sqlite3'
