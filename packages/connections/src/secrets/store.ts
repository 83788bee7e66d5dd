/** Where secrets and tokens are kept. A name is `key/name`, such as `crm/token`. */
export interface SecretStore {
  get(name: string): Promise<string | undefined>;
  /** Resolves once the value is durable: it may be the only copy of a refresh token. */
  set(name: string, value: string): Promise<void>;
  /** Runs `work` while nobody else, in any process, holds the same lock. `work` calls `get` and `set`. */
  withLock<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
}
