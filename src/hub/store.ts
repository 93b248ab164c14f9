// The hub's database. A user owns an instance id or a package name from the first time they use it.
// It is opened in shared mode, so that tokens can be made and revoked while the hub runs.
import { hash, randomBytes } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { sha256Of } from './archive.ts'
import { HubError } from './error.ts'
import { highestFirst, labelOf, type PackageName, type Release } from './package.ts'

const TABLES = `
  CREATE TABLE IF NOT EXISTS tokens (hash TEXT PRIMARY KEY, user TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS owners (thing TEXT PRIMARY KEY COLLATE NOCASE, user TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS releases (
    package TEXT NOT NULL,
    version TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    publisher TEXT NOT NULL,
    published_at TEXT NOT NULL,
    archive BLOB NOT NULL,
    PRIMARY KEY (package, version)
  )`

/** A token is 256 random bits, so a fast hash is as good as a slow one. */
const hashOf = (token: string) => hash('sha256', token)

export class HubStore {
  readonly #db: Database.Database

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    this.#db = new Database(join(folder, 'hub.db'))
    this.#db.pragma('journal_mode = WAL')
    this.#db.pragma('synchronous = FULL')
    this.#db.exec(TABLES)
  }

  createToken(user: string): string {
    const token = `hub_${randomBytes(32).toString('base64url')}`
    this.#db.prepare('INSERT INTO tokens (hash, user) VALUES (?, ?)').run(hashOf(token), user)
    return token
  }

  /** Returns how many tokens were revoked. */
  revoke(tokenOrUser: string): number {
    return this.#db
      .prepare('DELETE FROM tokens WHERE hash = ? OR user = ?')
      .run(hashOf(tokenOrUser), tokenOrUser).changes
  }

  userOf(token: string): string | undefined {
    return this.#value<string>('SELECT user FROM tokens WHERE hash = ?', hashOf(token))
  }

  claimInstance(user: string, instanceId: string): void {
    this.#claim(user, `instances/${instanceId}`)
  }

  /** A version is never replaced. Sending the same bytes again is harmless. */
  publish(publisher: string, name: PackageName, version: string, archive: Buffer): Release {
    const release = {
      version,
      sha256: sha256Of(archive),
      publisher,
      publishedAt: new Date().toISOString(),
    }
    const add = this.#db.transaction(() => {
      this.#claim(publisher, labelOf(name))
      const existing = this.releases(name).find((it) => it.version === version)
      if (existing?.sha256 === release.sha256) return existing
      if (existing) {
        const label = labelOf(name, version)
        throw new HubError('version_exists', `${label} is published already. Give a new version.`)
      }
      this.#db
        .prepare(
          `INSERT INTO releases (package, version, sha256, publisher, published_at, archive)
           VALUES (:package, :version, :sha256, :publisher, :publishedAt, :archive)`,
        )
        .run({ ...release, package: labelOf(name), archive })
      return release
    })
    return add.immediate()
  }

  /** The highest version first. */
  releases(name: PackageName): Release[] {
    return this.#db
      .prepare<[string], Release>(
        `SELECT version, sha256, publisher, published_at AS publishedAt
         FROM releases WHERE package = ?`,
      )
      .all(labelOf(name))
      .sort(highestFirst)
  }

  /** As `<kind>/<name>`. */
  packages(): string[] {
    const query = 'SELECT DISTINCT package FROM releases ORDER BY package'
    return this.#db.prepare<[], string>(query).pluck().all()
  }

  archive(name: PackageName, version: string): Buffer | undefined {
    const query = 'SELECT archive FROM releases WHERE package = ? AND version = ?'
    return this.#value<Buffer>(query, labelOf(name), version)
  }

  close(): void {
    this.#db.close()
  }

  #claim(user: string, thing: string): void {
    this.#db.prepare('INSERT OR IGNORE INTO owners (thing, user) VALUES (?, ?)').run(thing, user)
    if (this.#value('SELECT user FROM owners WHERE thing = ?', thing) !== user) {
      throw new HubError('not_owner', `${thing} belongs to another user of the hub.`)
    }
  }

  #value<T>(query: string, ...parameters: string[]): T | undefined {
    return this.#db
      .prepare<string[], T>(query)
      .pluck()
      .get(...parameters)
  }
}
