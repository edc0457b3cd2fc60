//! Builds SSA form for one variable, after Cytron, Ferrante, Rosen, Wegman and Zadeck (1991).
//! A phi is made only when something asks for its value.

use crate::ir::{BlockId, Blocks, Cfg, Dominance, Edit, Function, InstrId, Shape, Table};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

pub(super) struct FlowGraph {
    cfg: Cfg,
    dominance: Dominance,
    frontiers: Table<BlockId, Blocks>,
}

impl FlowGraph {
    pub fn of(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        let dominance = Dominance::of(function, &cfg);
        Self { frontiers: dominance.frontiers(&cfg), cfg, dominance }
    }
}

pub(super) struct SsaBuilder<'a> {
    graph: &'a FlowGraph,
    shape: Shape,
    /// The iterated dominance frontier of the stores. Each block maps to its [`Phi::origin`].
    joins: FxHashMap<BlockId, BlockId>,
    /// What the variable holds in each block, as far as the walk has come.
    current: FxHashMap<BlockId, InstrId>,
    phis: Vec<Phi>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Phi {
    pub id: InstrId,
    pub block: BlockId,
    /// A block that gives the variable a value, and has this one in its dominance frontier.
    pub origin: BlockId,
}

impl<'a> SsaBuilder<'a> {
    pub fn new(graph: &'a FlowGraph, shape: Shape, mut writers: Vec<BlockId>) -> Self {
        let mut joins = FxHashMap::default();
        let mut next = 0;
        writers.dedup();
        while let Some(&writer) = writers.get(next) {
            for &join in &graph.frontiers[writer] {
                if let Entry::Vacant(entry) = joins.entry(join) {
                    entry.insert(writer);
                    writers.push(join);
                }
            }
            next += 1;
        }
        Self { graph, shape, joins, current: FxHashMap::default(), phis: Vec::new() }
    }

    /// How many sources the phis have in all, if every join gets one.
    pub fn max_phi_sources(&self) -> u64 {
        self.joins.keys().map(|&join| self.graph.cfg.predecessors[join].len() as u64).sum()
    }

    pub fn write(&mut self, block: BlockId, value: InstrId) {
        self.current.insert(block, value);
    }

    /// The value that the variable holds in a block. Accesses must come in program order, so that
    /// all dominators are complete.
    pub fn read(&mut self, edit: &mut Edit, block: BlockId) -> InstrId {
        let is_source =
            |block: &BlockId| self.current.contains_key(block) || self.joins.contains_key(block);
        let source = self.graph.dominance.dominators(block).find(is_source);
        let value = match source {
            Some(source) => *self.current.entry(source).or_insert_with(|| {
                let id = edit.empty_phi(source, self.shape);
                self.phis.push(Phi { id, block: source, origin: self.joins[&source] });
                id
            }),
            None => edit.undefined(self.shape),
        };
        self.current.insert(block, value);
        value
    }

    /// Gives each phi its sources, which can call for more phis.
    pub fn finish(mut self, edit: &mut Edit) -> Vec<Phi> {
        let mut next = 0;
        while let Some(&Phi { id, block, .. }) = self.phis.get(next) {
            let predecessors = self.graph.cfg.predecessors[block].iter();
            let sources = Vec::from_iter(predecessors.map(|&from| (from, self.read(edit, from))));
            edit.set_phi_sources(id, &sources);
            next += 1;
        }
        self.phis
    }
}
