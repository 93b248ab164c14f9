// What is stored of a hosted agent, in its run's state and in its session's data.

/** A decision on a permission request. */
export interface Ruling {
  fingerprint: string
  allow: boolean
  /** A person made it, so it is worth keeping for the same request from a new process. */
  personal?: boolean
}

export interface Hosted {
  /** The run has had a provider session. */
  connected?: boolean
  /** The prompt is with the provider, which has not answered it. */
  prompted?: boolean
  /** A document: the permission request that is to be decided. */
  asked?: string
  /** Permission requests so far. It gives each wait an id of its own. */
  requests?: number
  /** Not yet given to the provider. */
  ruling?: Ruling
  /** A person's ruling that found the process gone. It answers the next identical request. */
  held?: Ruling
  /** Documents: what people wrote with their rulings. It has to wait for the next prompt. */
  remarks?: string[]
}

export interface ProviderSession {
  sessionId: string
  /** It has answered a prompt, and so knows the conversation up to that answer. */
  answered?: boolean
  /** The hash of the brief that it has. */
  brief?: string
}
