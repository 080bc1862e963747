import { getCoreRowModel, useReactTable } from '@tanstack/react-table';
import type { ReactNode } from 'react';

export interface Column<Row> {
  header: string;
  cell(row: Row): ReactNode;
  /** `tight` takes no more room than its text, which stays on one line. */
  width?: 'tight' | 'wide';
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Its cells speak for themselves, so on a phone they run on with no headers. */
  dense?: boolean;
  /** By default a row is known by its place. */
  idOf?(row: Row): string;
}

/** The server sorts, filters and pages. On a phone each row becomes a card. */
export function Table<Row>({ label, columns, rows, idOf, dense }: TableProps<Row>) {
  const table = useReactTable({
    data: rows,
    columns: columns.map((column) => ({ id: column.header, meta: column })),
    getRowId: idOf,
    getCoreRowModel: getCoreRowModel(),
    manualPagination: true,
  });
  return (
    <table aria-label={label} className={dense ? 'dense' : undefined}>
      <thead>
        <tr>
          {table.getFlatHeaders().map(({ id }) => (
            <th key={id} scope="col">
              {id}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {table.getRowModel().rows.map((row) => (
          <tr key={row.id}>
            {row.getVisibleCells().map(({ id, column }) => {
              const { header, cell, width } = column.columnDef.meta as Column<Row>;
              const content = cell(row.original);
              return (
                <td key={id} className={width} data-label={header}>
                  {content && <div>{content}</div>}
                </td>
              );
            })}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
