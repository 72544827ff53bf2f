# A small document in the service's style, with one of each thing that a reply has to get right.
openapi: 3.1.0
info: {title: Shop, version: "1"}
security: [{Key: []}]
paths:
  /v1/offering:
    get:
      operationId: getOffering
      security: []
      responses:
        200:
          description: OK
          content: {application/json: {schema: {}, examples: {usual: {value: {plans: [small, large]}}}}}
  /v1/user:
    get:
      operationId: getUser
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/UserResponse"}}}}
  /v1/graphs/{graph_id}/invoices:
    parameters: [&graph {name: graph_id, in: path, required: true, schema: {type: string, pattern: "^(kg[a-f0-9]+|sec)$"}}]
    get:
      operationId: listInvoices
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50, default: 10}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/InvoiceList"}}}}
    post:
      operationId: createInvoice
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [memo]
              properties: {memo: {type: string, maxLength: 40}, amount: {type: number, minimum: 0}}
      responses:
        201: &invoice {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Invoice"}}}}
  /v1/graphs/{graph_id}/invoices/{invoice_id}:
    parameters: [*graph, {name: invoice_id, in: path, required: true, schema: {type: string}}]
    get: {operationId: getInvoice, responses: {200: *invoice}}
    delete: {operationId: deleteInvoice, responses: {204: {description: Gone}}}
  /v1/graphs/{graph_id}/invoices/search:
    parameters: [*graph]
    post: {operationId: searchInvoices, responses: {200: *invoice}}
  /v1/graphs/{graph_id}/invoices.csv:
    parameters: [*graph]
    get: {operationId: exportInvoices, responses: {200: {description: OK, content: {text/csv: {}}}}}
  /extensions/roboledger/{graph_id}/operations/close-period:
    parameters: [*graph]
    post: {operationId: closePeriodAndItsList, responses: {200: *invoice}}
  /v1/graphs/{graph_id}/folders:
    parameters: [*graph]
    get:
      operationId: getOperationStatus  # the id of a simulated route
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Folder"}}}}
  /v1/status:
    get: {operationId: getServiceStatus, security: [], responses: {200: *invoice}}
components:
  securitySchemes:
    Key: {type: apiKey, in: header, name: X-API-Key}
  schemas:
    Status: {type: string, enum: [open, paid]}
    UserResponse:
      type: object
      required: [id, email]
      properties: {id: {type: string}, name: {type: string}, email: {type: string, format: email}}
    InvoiceList:
      type: object
      required: [invoices, pagination]
      properties:
        invoices: {type: array, items: {$ref: "#/components/schemas/Invoice"}}
        pagination:
          type: object
          required: [total, limit, offset, has_more]
          properties: {total: {type: integer}, limit: {type: integer}, offset: {type: integer}, has_more: {type: boolean}}
    Invoice:
      type: object
      required: [id, graph_id, status, amount, number, created_at]
      properties:
        id: {type: string}
        graph_id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        amount: {type: number, minimum: 0}
        number: {type: string, pattern: '^INV-\d{4}-[A-Z]{2}$'}
        terms: {type: string, examples: [net 30]}
        memo: {anyOf: [{type: string}, {type: "null"}]}
        contact_email: {type: string}
        error: {anyOf: [{type: string}, {type: "null"}]}
        created_at: {type: string, format: date-time}
    Folder:
      type: object
      required: [name, parent, children]
      properties:
        name: {type: string}
        parent: {anyOf: [{$ref: "#/components/schemas/Folder"}, {type: "null"}]}
        children: {type: array, items: {$ref: "#/components/schemas/Folder"}}
