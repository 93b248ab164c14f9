export interface Finding {
  status: 'ok' | 'warning' | 'error'
  message: string
}

export interface Check extends Finding {
  subject: string
}
