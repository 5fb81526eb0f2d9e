// Reads OTLP/JSON with the message definitions that OpenTelemetry publishes for Python. An unknown field is an error.

import { spawnSync } from 'node:child_process';

const PYTHON = 'python3.13';
const PARSE = `
import json, sys
from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
print(json.dumps([json_format.MessageToDict(json_format.Parse(line, ExportLogsServiceRequest())) for line in sys.stdin]))`;

export const withOtlp = { skip: spawnSync(PYTHON, ['-c', PARSE], { input: '' }).status !== 0 && "OpenTelemetry's definitions are not installed" };

const valueOf = (value) => value.kvlistValue ? objectOf(value.kvlistValue.values) : value.arrayValue ? (value.arrayValue.values ?? []).map(valueOf) : Object.values(value)[0];
const objectOf = (attributes = []) => Object.fromEntries(attributes.map(({ key, value }) => [key, valueOf(value)]));

/** The log records, each with its own and its resource's attributes as one object. */
export function parseOtlp(text) {
  const { status, stdout, stderr } = spawnSync(PYTHON, ['-c', PARSE], { input: text, encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(stdout).flatMap((request) => request.resourceLogs).flatMap(({ resource, scopeLogs }) => scopeLogs.flatMap((scope) => scope.logRecords)
    .map((record) => ({ ...record, attributes: { ...objectOf(resource.attributes), ...objectOf(record.attributes) } })));
}
