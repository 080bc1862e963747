/** One line of `tempeh doctor`. */
export interface Check {
  name: 'engine' | 'temporal' | 'workers' | 'store' | 'key' | 'disk';
  status: 'ok' | 'warning' | 'failed';
  message: string;
}
