/** One line of `tempeh doctor`. */
export interface Check {
  name: 'engine' | 'temporal' | 'workers' | 'store' | 'key' | 'disk' | 'sandbox' | 'server';
  status: 'ok' | 'warning' | 'failed';
  message: string;
}
