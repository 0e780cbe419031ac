//! The ledger as it is documented, one point at a time.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::model::ledger::Posted;

/// Days are the model's time. Points that expire on a day are gone from its start.
pub type Day = i64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Post { account: usize, amount: i64 },
    Transfer { from: usize, to: usize, amount: i64 },
    Refund { of: u32, amount: i64 },
}

#[derive(Clone, Default)]
struct Lot {
    expiry: Day,
    left: i64,
    expired: i64,
    owed: i64,
    /// The latest expiry of the points that were taken for the owed ones.
    owed_until: Option<Day>,
}

#[derive(Clone, Default)]
pub struct Account {
    lots: Vec<Lot>,
    /// Negative for a debt.
    lasting: i64,
}

/// A point's lot, or `None` if it never expires.
type Point = Option<usize>;

#[derive(Clone)]
struct Side {
    account: usize,
    is_credit: bool,
    /// Those that have not been undone.
    points: Vec<Point>,
}

#[derive(Clone)]
struct Entry {
    call: Call,
    is_refused: bool,
    is_reversed: bool,
    sides: Vec<Side>,
}

#[derive(Clone, Default)]
pub struct Model {
    pub today: Day,
    pub accounts: [Account; 3],
    entries: HashMap<u32, Entry>,
    pub early_reversals: HashSet<u32>,
}

impl Account {
    pub fn balance(&self) -> i64 {
        self.lasting + self.expiring().values().sum::<i64>()
    }

    pub fn expiring(&self) -> BTreeMap<Day, i64> {
        let mut by_day = BTreeMap::new();
        self.lots
            .iter()
            .filter(|lot| lot.left > 0)
            .for_each(|lot| *by_day.entry(lot.expiry).or_default() += lot.left);
        by_day
    }

    fn take(&mut self) -> Point {
        let soonest = (0..self.lots.len())
            .filter(|lot| self.lots[*lot].left > 0)
            .min_by_key(|lot| self.lots[*lot].expiry);
        *soonest.map_or(&mut self.lasting, |lot| &mut self.lots[lot].left) -= 1;
        soonest
    }

    fn put(&mut self, point: Point, today: Day) {
        match point.map(|lot| &mut self.lots[lot]) {
            Some(lot) if lot.expiry <= today => lot.expired += 1,
            Some(lot) if self.lasting >= 0 => lot.left += 1,
            _ => self.lasting += 1,
        }
    }

    /// Points with one expiry share a new lot.
    fn earn(&mut self, expiries: Vec<Option<Day>>, today: Day) -> Vec<Point> {
        let (first_new, mut points) = (self.lots.len(), Vec::new());
        for expiry in expiries {
            if let Some(expiry) =
                expiry.filter(|day| self.lots[first_new..].iter().all(|lot| lot.expiry != *day))
            {
                self.lots.push(Lot { expiry, ..Lot::default() });
            }
            points.push(expiry.map(|_| self.lots.len() - 1));
            self.put(points[points.len() - 1], today);
        }
        points
    }

    fn take_back(&mut self, points: Vec<Point>) {
        let (mut spent, mut spent_lots) = (0, Vec::new());
        for point in points {
            match point.map(|lot| &mut self.lots[lot]) {
                Some(lot) if lot.left > 0 => lot.left -= 1,
                Some(lot) if lot.expired > 0 => lot.expired -= 1,
                Some(_) => spent_lots.extend(point),
                None if self.lasting > 0 => self.lasting -= 1,
                None => spent += 1,
            }
        }
        (0..spent).for_each(|_| _ = self.take());
        let last_taken = spent_lots.iter().fold(None, |_, _| self.take());
        let until = last_taken.map_or(Day::MAX, |lot| self.lots[lot].expiry);
        for place in spent_lots {
            let lot = &mut self.lots[place];
            (lot.owed, lot.owed_until) = (lot.owed + 1, lot.owed_until.max(Some(until)));
        }
    }

    fn give_back(&mut self, points: Vec<Point>, new_expiry: Option<Day>, today: Day) {
        let (mut renewed, mut lasting) = (Vec::new(), 0);
        for point in points {
            let Some(lot) = point.map(|lot| &mut self.lots[lot]) else {
                lasting += 1;
                continue;
            };
            let replaced = lot.owed_until;
            lot.owed -= i64::from(replaced.is_some());
            lot.owed_until = replaced.filter(|_| lot.owed > 0);
            match replaced.unwrap_or(lot.expiry) {
                Day::MAX => lasting += 1,
                expiry if expiry <= today && new_expiry.is_some() => renewed.push(new_expiry),
                _ if replaced.is_some() => _ = self.earn(vec![replaced], today),
                _ => self.put(point, today),
            }
        }
        self.earn(renewed, today);
        self.lasting += lasting;
    }
}

impl Model {
    pub fn next_day(&mut self) {
        self.today += 1;
        for lot in self
            .accounts
            .iter_mut()
            .flat_map(|account| &mut account.lots)
            .filter(|lot| lot.expiry <= self.today)
        {
            lot.expired += std::mem::take(&mut lot.left);
        }
    }

    pub fn is_refund(&self, id: u32) -> bool {
        self.entries.get(&id).is_some_and(|entry| matches!(entry.call, Call::Refund { .. }))
    }

    pub fn post(&mut self, id: u32, call: Call, expiry: Option<Day>) -> Posted {
        if let Some(first) = self.entries.get(&id) {
            let repeat = if first.is_refused { Posted::Refused } else { Posted::Duplicate };
            return if first.call == call { repeat } else { Posted::Conflict };
        }
        let is_refused = match call {
            Call::Post { account, amount } => amount < 0 && self.accounts[account].balance() < -amount,
            Call::Transfer { from, amount, .. } => self.accounts[from].balance() < amount,
            Call::Refund { of, amount } => match self.entries.get(&of).filter(|first| !first.is_refused) {
                None => return Posted::Missing,
                Some(first) => {
                    first.is_reversed
                        || amount > first.sides[0].points.len() as i64
                        || self.early_reversals.contains(&id)
                }
            },
        };
        let is_reversed = self.early_reversals.remove(&id);
        let sides = if is_refused || is_reversed { Vec::new() } else { self.apply(call, expiry) };
        self.entries.insert(id, Entry { call, is_refused, is_reversed, sides });
        match (is_refused, is_reversed) {
            (true, _) => Posted::Refused,
            (_, true) => Posted::Reversed,
            _ => Posted::Posted,
        }
    }

    /// The result's word.
    pub fn reverse(&mut self, id: u32) -> &'static str {
        match self.entries.get_mut(&id) {
            None => _ = self.early_reversals.insert(id),
            Some(Entry { is_refused: true, .. }) => {}
            Some(Entry { is_reversed: true, .. }) => return "duplicate",
            Some(entry) => {
                entry.is_reversed = true;
                let rest = entry.sides[0].points.len();
                self.undo(id, rest, None);
                return "posted";
            }
        }
        "missing"
    }

    fn apply(&mut self, call: Call, expiry: Option<Day>) -> Vec<Side> {
        match call {
            Call::Post { account, amount: amount @ 0.. } => {
                vec![self.credit(account, vec![expiry; amount as usize])]
            }
            Call::Post { account, amount } => vec![self.debit(account, -amount)],
            Call::Transfer { from, to, amount } => {
                let given = self.debit(from, amount);
                let expiries = given
                    .points
                    .iter()
                    .map(|point| point.map(|lot| self.accounts[from].lots[lot].expiry))
                    .collect();
                vec![given, self.credit(to, expiries)]
            }
            Call::Refund { of, amount } => {
                self.undo(of, amount as usize, expiry);
                Vec::new()
            }
        }
    }

    fn credit(&mut self, account: usize, expiries: Vec<Option<Day>>) -> Side {
        Side { account, is_credit: true, points: self.accounts[account].earn(expiries, self.today) }
    }

    fn debit(&mut self, account: usize, amount: i64) -> Side {
        Side {
            account,
            is_credit: false,
            points: (0..amount).map(|_| self.accounts[account].take()).collect(),
        }
    }

    fn undo(&mut self, id: u32, amount: usize, new_expiry: Option<Day>) {
        for Side { account, is_credit, points } in &mut self.entries.get_mut(&id).unwrap().sides {
            let last = points.split_off(points.len() - amount);
            match is_credit {
                true => self.accounts[*account].take_back(last),
                false => self.accounts[*account].give_back(last, new_expiry, self.today),
            }
        }
    }
}
