-- In which order must the star be loaded?  Tables of one level are independent.
SELECT * FROM starload.load_order('dw.sales');

-- The same graph, for Mermaid.  Pass format => 'dot' for Graphviz.
SELECT starload.diagram('dw.sales');

-- The statements that would create dw.store, and what it needs, in another schema.
SELECT phase, statement FROM starload.ddl('dw.store', 'sketch');
