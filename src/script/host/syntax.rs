//! Walking a compiled file.

use rhai::{AST, ASTNode, Expr, FnCallExpr, Position, Stmt};

pub struct Call<'a> {
    pub call: &'a FnCallExpr,
    pub is_method: bool,
    pub position: Position,
}

impl Call<'_> {
    /// Whether it goes to one of labrig's or Rhai's functions.
    pub fn is_native(&self, ast: &AST) -> bool {
        !self.call.is_qualified() && !ast.iter_functions().any(|function| function.name == self.call.name)
    }
}

pub fn each_call(ast: &AST, visit: &mut dyn FnMut(Call)) {
    walk(ast, &mut |node| match node {
        ASTNode::Stmt(Stmt::FnCall(call, position)) | ASTNode::Expr(Expr::FnCall(call, position)) => {
            visit(Call { call, is_method: false, position: *position });
        }
        ASTNode::Expr(Expr::MethodCall(call, position)) => {
            visit(Call { call, is_method: true, position: *position })
        }
        _ => {}
    });
}

pub fn walk(ast: &AST, visit: &mut dyn FnMut(&ASTNode)) {
    ast.walk(&mut |path| visit_last(path, visit));
}

fn visit_last(path: &[ASTNode], visit: &mut dyn FnMut(&ASTNode)) -> bool {
    match path.last() {
        // Rhai's own walk does not go into the value of a `break`.
        Some(ASTNode::Stmt(Stmt::BreakLoop(Some(value), ..))) => {
            value.walk(&mut Vec::new(), &mut |path| visit_last(path, visit));
        }
        Some(node) => visit(node),
        None => {}
    }
    true
}
