// The fastest way found to append row objects: typed arrays copied into one reused chunk, filled by generated code.
// It checks nothing. Short strings must be ASCII, numbers must fit a double, and lists may average four items.
// A type is SQL's name of a scalar, `[type]` for a list or `{ name: type }` for a struct.
const { DuckDBDataChunk } = require("@duckdb/node-api");
const native = require("@duckdb/node-bindings");

const CAPACITY = native.vector_size();

// Each has the bytes of a value, and the code that stores `v` in the place `at`. `#` is the number of its buffer.
const int64 = "words#[at * 2] = v; words#[at * 2 + 1] = Math.floor(v / 2 ** 32);";
const SCALARS = {
  BIGINT: [8, int64],
  TIMESTAMPTZ: [8, `v = v.getTime() * 1000; ${int64}`],
  DOUBLE: [8, "doubles#[at] = v;"],
  BOOLEAN: [1, "bytes#[at] = v ? 1 : 0;"],
  "DECIMAL(9, 2)": [4, "words#[at] = Math.round(v * 1e2);"],
  "DECIMAL(18, 2)": [8, `v = Math.round(v * 1e2); ${int64}`],
  "DECIMAL(18, 4)": [8, `v = Math.round(v * 1e4); ${int64}`],
  "DECIMAL(38, 9)": [
    16,
    `v = Math.round(v * 1e9); words#[at * 4] = v; words#[at * 4 + 1] = Math.floor(v / 2 ** 32);
    words#[at * 4 + 2] = words#[at * 4 + 3] = v < 0 ? -1 : 0;`,
  ],
  VARCHAR: [
    16,
    `if (v.length > 12) buffer#.long.push(at, v);
    else {
      words#[at * 4] = v.length; words#[at * 4 + 1] = words#[at * 4 + 2] = words#[at * 4 + 3] = 0;
      for (let i = 0; i < v.length; i++) bytes#[at * 16 + 4 + i] = v.charCodeAt(i);
    }`,
  ],
};

const fieldsOf = (struct) => Object.entries(struct).map(([name, type]) => `${name} ${sqlOf(type)}`);

function sqlOf(type) {
  if (typeof type === "string") return type;
  return Array.isArray(type) ? `${sqlOf(type[0])}[]` : `STRUCT(${fieldsOf(type)})`;
}

/** A buffer for `room` values of a type, with the code that stores one. It and those inside it are added to `all`. */
function bufferFor(type, room, all, hasNulls) {
  const buffer = { width: 0, long: [], size: 0, valid: hasNulls && new Uint8Array(room / 8).fill(255) };
  const number = all.push(buffer) - 1;
  let code;
  if (typeof type === "string") {
    [buffer.width, code] = SCALARS[type];
  } else if (Array.isArray(type)) {
    buffer.width = 16;
    buffer.items = bufferFor(type[0], room * 4, all);
    code = `const list = v; words#[at * 4] = buffer#.size; words#[at * 4 + 2] = list.length;
      for (let i = 0; i < list.length; i++) { const at = buffer#.size++; let v = list[i]; ${buffer.items.code} }`;
  } else {
    buffer.fields = Object.values(type).map((field) => bufferFor(field, room, all, hasNulls));
    const puts = Object.keys(type).map((name, k) => `{ let v = struct#.${name}; ${buffer.fields[k].code} }`);
    code = `const struct# = v; ${puts.join("")}`;
  }
  if (hasNulls) code = `if (v === null) buffer#.valid[at >> 3] &= ~(1 << (at & 7)); else { ${code} }`;
  return Object.assign(buffer, { data: new ArrayBuffer(room * buffer.width), code: code.replaceAll("#", number) });
}

function drain(buffer, vector, count) {
  const { data, width, long, valid, items, fields = [], size } = buffer;
  if (width > 0) native.copy_data_to_vector(vector, 0, data, 0, count * width);
  for (let i = 0; i < long.length; i += 2) native.vector_assign_string_element(vector, long[i], long[i + 1]);
  if (valid) {
    native.vector_ensure_validity_writable(vector);
    native.copy_data_to_vector_validity(vector, 0, valid.buffer, 0, valid.length);
    valid.fill(255);
  }
  if (size > 0) {
    native.list_vector_reserve(vector, size);
    native.list_vector_set_size(vector, size);
    drain(items, native.list_vector_get_child(vector), size);
  }
  for (const [k, field] of fields.entries()) drain(field, native.struct_vector_get_child(vector, k), count);
  buffer.size = long.length = 0;
}

/** A function that appends rows of these columns and closes the appender. */
exports.appending = (columns, { hasNulls = false } = {}) => {
  const all = [];
  const { fields, code } = bufferFor(columns, CAPACITY, all, hasNulls);
  const views = all.map(
    (_, k) => `const buffer${k} = all[${k}], bytes${k} = new Uint8Array(buffer${k}.data),
      words${k} = new Int32Array(buffer${k}.data), doubles${k} = new Float64Array(buffer${k}.data);`,
  );
  const put = new Function("all", `${views.join("")} return (v, at) => { ${code} }`)(all);
  return (appender, rows) => {
    const chunk = DuckDBDataChunk.create(fields.map((_, k) => appender.columnType(k)));
    let count = 0;
    const flush = () => {
      native.data_chunk_set_size(chunk.chunk, count);
      for (const [k, field] of fields.entries()) drain(field, native.data_chunk_get_vector(chunk.chunk, k), count);
      appender.appendDataChunk(chunk);
      chunk.reset();
      count = 0;
    };
    for (const row of rows) {
      put(row, count);
      if (++count === CAPACITY) flush();
    }
    if (count > 0) flush();
    appender.closeSync();
  };
};

exports.fieldsOf = fieldsOf;
