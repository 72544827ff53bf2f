version: 1
description: Recorded by mockserver proxy.
dialect: reference
clock:
  start: '2026-01-15T10:30:22.466000Z'
graphs:
- id: kg1a2b3c4d5e6f7a8b
  extensions:
  - roboledger
  roles:
    user_admin: admin
  audit:
    generate: 0
    entries:
    - id: oma_01KF0J35700CY0GZZ9CMYKKY9E
      occurred_at: '2026-01-15T10:09:22.144637Z'
      surface: mcp
      operation_name: update-journal-entry
      status: completed
      error_code: null
      duration_ms: 222.73
      user_id: user_member
      auth_method: api_key
      api_key_prefix: rfs_mock
      request_id: b75ac6dc-d226-400f-9f74-a30fbbb28d5e
      operation_id: null
      operator_type: null
      arguments_fingerprint: d37b1f99dbbcc8d4bfb10d8c1f9d6c4ce171e56c25b99f7ef7c0f9b47a4339be
      object_ids:
      - obj_01KF0J357098RFQES8TQHTSDAV
    - id: oma_01KF0GX993B9TJBR98TSP796KA
      occurred_at: '2026-01-15T09:48:41.123293Z'
      surface: api
      operation_name: remember
      status: completed
      error_code: null
      duration_ms: 597.43
      user_id: user_member
      auth_method: api_key
      api_key_prefix: rfs_mock
      request_id: '38f0f3c7-0f7e-491f-9638-eae3b7fdc3b5'
      operation_id: op_01KF0GX8SFW45W75N9QNT442E9
      operator_type: null
      arguments_fingerprint: be8c8496d23e54d560df4796c2bef435e14087446ab67979b70b930f51fbfa75
      object_ids:
      - mem_01KF0GX993HTQ3PZYW7DAF7AAK
    - id: oma_01KF0BD2QPKZ4SNKRKBAJ3YCD2
      occurred_at: '2026-01-15T08:12:27.254133Z'
      surface: mcp
      operation_name: create-report
      status: completed
      error_code: null
      duration_ms: 136.31
      user_id: user_member
      auth_method: api_key
      api_key_prefix: rfs_mock
      request_id: '9db9920b-3463-4ddd-ae16-f21833f119d7'
      operation_id: null
      operator_type: null
      arguments_fingerprint: c1a6c105d25286a33039363c88755ee7b6ca924a361182ad6e1b934eeb665ba6
      object_ids:
      - obj_01KF0BD2QPDWGR6FRHKNXZ1287
    - id: oma_01KF08W7TR4CYZ785ESN622PCM
      occurred_at: '2026-01-15T07:28:18.264378Z'
      surface: api
      operation_name: create-agent
      status: completed
      error_code: null
      duration_ms: 154.08
      user_id: user_admin
      auth_method: api_key
      api_key_prefix: rfs_mock
      request_id: '370d7e61-229b-4fe7-9e10-90de4a2b9469'
      operation_id: op_01KF08W7B4FBZFK3TEZP16340E
      operator_type: null
      arguments_fingerprint: '86f0b87b020ff21dfae7cf9f4e6934d2b4297ed24f2c43bb8ec4f6fe55d1d0fb'
      object_ids:
      - agt_01KF08W7TR146Y98NS8TCXNRWD
    - id: oma_01KF05248M660DZ8JHFAK8N6A8
      occurred_at: '2026-01-15T06:21:36.916674Z'
      surface: api
      operation_name: create-event-block
      status: completed
      error_code: null
      duration_ms: 213.93
      user_id: user_admin
      auth_method: jwt_token
      api_key_prefix: null
      request_id: '57f48db4-77d8-46d2-af87-5e469f954b37'
      operation_id: op_01KF0523S0M40S9XPQ3DS5HMH5
      operator_type: null
      arguments_fingerprint: f8af6f1c676d153cce628778a63854bdded9363d37a4c8e54a85a92c51ea008e
      object_ids:
      - obj_01KF05248MEQJ6KYAMPDWJ400W
    - id: oma_01KF01V79T0FGYZZZY1H6QBY5V
      occurred_at: '2026-01-15T05:25:24.922852Z'
      surface: mcp
      operation_name: update-journal-entry
      status: completed
      error_code: null
      duration_ms: 614.74
      user_id: user_admin
      auth_method: api_key
      api_key_prefix: rfs_mock
      request_id: '503906a9-8be1-4fcb-bfbb-294ed9c9175e'
      operation_id: null
      operator_type: null
      arguments_fingerprint: b57eee694c4d3940f505d3bd208d94ee8818c09f29b63de9c63ef70215b8bda0
      object_ids:
      - obj_01KF01V79TPAAEV74HEQHH87SB
    - id: oma_01KF00FRM6EKB99MDVFNE45DY4
      occurred_at: '2026-01-15T05:01:40.870360Z'
      surface: api
      operation_name: update-journal-entry
      status: completed
      error_code: null
      duration_ms: 78.31
      user_id: user_member
      auth_method: api_key
      api_key_prefix: rfs_mock
      request_id: be2a9231-a357-4792-8eb1-5a727936c647
      operation_id: op_01KF00FR4JWZ4RK879A16RAJBZ
      operator_type: null
      arguments_fingerprint: '70442c90245fb633b6846f93bfa802b715f34c469ab43004fdb578238a91adb8'
      object_ids:
      - obj_01KF00FRM62PKJF4VCCHXBSSKE
    - id: oma_01KEZVSJ31XJKK8R7NM64MVDT8
      occurred_at: '2026-01-15T03:39:38.977969Z'
      surface: api
      operation_name: create-event-block
      status: completed
      error_code: null
      duration_ms: 88.75
      user_id: user_admin
      auth_method: jwt_token
      api_key_prefix: null
      request_id: f442c405-1150-4ff0-8a23-370ff1dddbb3
      operation_id: op_01KEZVSHKDMG7SRG9FA3H882DV
      operator_type: null
      arguments_fingerprint: '7ec1b3f330a16519531f0167641f2622b4384cd615ad8f975c0e1684e49a5d23'
      object_ids:
      - obj_01KEZVSJ316DRFY7EXQCRZS9WD
runs:
- when:
    message:
      equals: What was Apple's revenue in Q4 2023?
    graph: kg1a2b3c4d5e6f7a8b
  operation_id: op_01KF0K8Y203107VSWA5G6975VW
  operator: analyst
  steps:
  - tool: read-graph-cypher
    credits: 7.29
    tokens: {}
    takes: 1150ms
  - tool: read-graph-cypher
    credits: 7.29
    tokens: {}
    takes: 1150ms
  answer:
    content: Apple reported revenue of $89.5 billion for its fiscal fourth quarter of 2023, about 1% less than a year before.
      Services set a record at $22.3 billion, while Mac and iPad sales fell.
    credits: 7.31
    tokens:
      input: 7150
      output: 560
    metadata:
      routing_info:
        candidates_evaluated: 2
        confidence_scores:
          mapping: 0.5
          analyst: 0.8
        selection_reason: Best match for the message
      rag_enrichment:
        documents_retrieved: 1
        sources:
        - Made-up document 1
      cypher: 'MATCH (e:Entity {ticker: ''AAPL''})<-[:FACT_HAS_ENTITY]-(f:Fact) RETURN f.period_end, f.value'
      rows:
      - period_end: '2023-09-30'
        value: 89498000000
      result_count: 1
      loop_iterations: 3
    confidence: 0.92
    takes: 1150ms
- when:
    message:
      equals: Something that no rule scripts
    graph: kg1a2b3c4d5e6f7a8b
  operation_id: op_01KF0K91M2MTJQC7MVV466F0KZ
  operator: analyst
  steps:
  - tool: read-graph-cypher
    credits: 6.6
    tokens: {}
    takes: 4080ms
  - tool: read-graph-cypher
    credits: 6.6
    tokens: {}
    takes: 4080ms
  answer:
    content: At Ware and Sons, gross profit went from $410,000 to $378,000 between the last two quarters. This answer is made
      up by the mock server.
    credits: 6.61
    tokens:
      input: 3603
      output: 1080
    metadata:
      routing_info:
        candidates_evaluated: 2
        confidence_scores:
          mapping: 0.5
          analyst: 0.7
        selection_reason: Best match for the message
      rag_enrichment:
        documents_retrieved: 0
        sources: []
      cypher: 'MATCH (f:Fact {label: ''gross profit''}) RETURN f.period AS period, f.value AS value'
      rows:
      - period: previous quarter
        value: 410000
      - period: latest quarter
        value: 378000
      result_count: 2
      loop_iterations: 3
    confidence: 0.9
    takes: 4081ms
- when:
    message:
      equals: Add a vendor
    graph: kg1a2b3c4d5e6f7a8b
  operation_id: op_01KF0K9DYAHPDXMRM4JDFJQ1YY
  operator: author
  steps:
  - tool: read-graph-cypher
    credits: 8.69
    tokens: {}
    takes: 1875ms
  - write: create-agent
    objects:
    - agt_01KF0K9JH6RGSEZGGFW31MXMPT
    arguments:
      name: Example Supplies
    entry:
      id: oma_01KF0K9JH61GW6322MEA2ADHXQ
      occurred_at: '2026-01-15T10:30:20.966000Z'
      surface: operator
      operation_name: create-agent
      status: completed
      error_code: null
      duration_ms: 116.1
      user_id: user_admin
      auth_method: null
      api_key_prefix: null
      request_id: null
      operation_id: op_01KF0K9DYAHPDXMRM4JDFJQ1YY
      operator_type: author
      arguments_fingerprint: '45871132d38f0a3deb9987d0fca4a179f6e4f49938467380c8c21a728a09a6fc'
      object_ids:
      - agt_01KF0K9JH6RGSEZGGFW31MXMPT
    credits: 8.69
    tokens: {}
    takes: 1875ms
  - write: remember
    objects:
    - mem_01KF0K9M02MWDBHA5JH5RCWJ9R
    arguments:
      name: Example Supplies is paid within 30 days
    entry:
      id: oma_01KF0K9M021GW6322NA8MX5AZA
      occurred_at: '2026-01-15T10:30:22.466000Z'
      surface: operator
      operation_name: remember
      status: completed
      error_code: null
      duration_ms: 137.94
      user_id: user_admin
      auth_method: null
      api_key_prefix: null
      request_id: null
      operation_id: op_01KF0K9DYAHPDXMRM4JDFJQ1YY
      operator_type: author
      arguments_fingerprint: b3198efc6d4da21a53b4657bc40bad3e55fa7865d5f212b29af3b9a6d0e55266
      object_ids:
      - mem_01KF0K9M02MWDBHA5JH5RCWJ9R
    credits: 8.69
    tokens: {}
    takes: 1875ms
  answer:
    content: I added Example Supplies as a vendor, and noted that it is paid within 30 days.
    credits: 8.7
    tokens:
      input: 27850
      output: 630
    metadata:
      routing_info:
        candidates_evaluated: 1
        confidence_scores:
          author: 1.0
        selection_reason: Chosen by name
      rag_enrichment:
        documents_retrieved: 0
        sources: []
      cypher: null
      rows: []
      result_count: 0
      loop_iterations: 4
      writes:
      - operation: create-agent
        id: agt_01KF0K9JH6RGSEZGGFW31MXMPT
        name: Example Supplies
      - operation: remember
        id: mem_01KF0K9M02MWDBHA5JH5RCWJ9R
        name: Example Supplies is paid within 30 days
    confidence: 0.6
    takes: 1875ms
- when:
    message:
      equals: What is our runway?
    graph: kg1a2b3c4d5e6f7a8b
  operation_id: op_01KF0K9NEY0Y5CJHH4562ZRHZS
  operator: analyst
  steps:
  - tool: live-financial-statement
    credits: 7.25
    tokens: {}
    takes: 2375ms
  - tool: build-fact-grid
    credits: 7.25
    tokens: {}
    takes: 2375ms
  - tool: read-graph-cypher
    credits: 7.25
    tokens: {}
    takes: 2375ms
  answer:
    content: The demo company held $1,260,000 in cash at the end of December. It used $90,000 a month on average over the
      last quarter, which leaves 14 months of runway.
    credits: 7.25
    tokens:
      input: 15100
      output: 840
    metadata:
      routing_info:
        candidates_evaluated: 2
        confidence_scores:
          mapping: 0.5
          analyst: 0.8
        selection_reason: Best match for the message
      rag_enrichment:
        documents_retrieved: 0
        sources: []
      cypher: null
      rows:
      - month: '2025-10'
        net_cash: -84000
      - month: '2025-11'
        net_cash: -91000
      - month: '2025-12'
        net_cash: -95000
      result_count: 3
      loop_iterations: 4
    confidence: 0.9
    takes: 2375ms
